# yaml-language-server: $schema=./policy.schema.json
name: archive
description: Rarely written, so maintained once a week, at night.
tables: ['lake.archive.*']
schedule: '0 1 * * 0'
window: { hours: '01:00-05:00', timezone: Asia/Shanghai }
compaction: { target-size: 1GiB }
expiry:
  older-than: 90d
  keep: { monthly: 12 }
  trash: 7d
metadata: {}
---
name: legal hold
description: Nothing is expired or deleted here, not even by a command typed by hand.
tables: ['lake.legal.*']
hold: true
expiry: false
orphans: false
