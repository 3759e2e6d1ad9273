# yaml-language-server: $schema=./policy.schema.json
name: events
description: Streamed tables that are queried by user and by amount. Keys left out come from lake.yaml.
tables: ['lake.analytics.*']
exclude: ['*.tmp_*']
compaction:
  target-size: 128MiB
  settle: 10s
clustering:
  zorder: [user_id, amount]
expiry:
  older-than: 2d
  keep-last: 5
