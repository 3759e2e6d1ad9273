# yaml-language-server: $schema=./policy.schema.json
name: orders
description: Read newest first. An exact name is more specific than any glob.
tables: lake.sales.orders
compaction:
  settle: 10s
clustering:
  sort: [ts desc]
orphans:
  trash: 30d
