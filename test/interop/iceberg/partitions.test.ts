import { expect, test } from 'vitest';
import { catalog, pyiceberg, spark } from '../peers/index.js';
import { describeScenarios } from './scenario.js';
import { tableProperties } from './tables.js';

const COLUMNS = `id int, flag boolean, n bigint, price decimal(20, 2), text string, blob binary, day date,
  wall timestamp_ntz, instant timestamp, late timestamp`;

/** Three rows that share no partition: a usual one, one below every zero, and one of nulls. */
const threeRows = (id, first) => `INSERT INTO ${id} VALUES
  (${first}, true, 9007199254740993, 10.65, 'a/b=c %20+😀', X'00ff10', DATE'2024-02-29',
   TIMESTAMP_NTZ'2024-03-10 02:30:00', TIMESTAMP'2024-01-01 00:00:00', TIMESTAMP'2024-11-03 04:29:59.999999'),
  (${first + 1}, false, -1, -0.01, '', X'80', DATE'1969-12-31',
   TIMESTAMP_NTZ'1969-12-31 23:59:59.999999', TIMESTAMP'1969-12-31 23:59:59.999999', TIMESTAMP'1900-01-01 00:00:01'),
  (${first + 2}, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`;

const FILTERS = [
  'n = 9007199254740993',
  'price = -0.01',
  "text = 'a/b=c %20+😀'",
  'text IS NULL',
  { spark: "blob = X'80'" },
  "day = '1969-12-31'",
  { spark: "wall = TIMESTAMP_NTZ'2024-03-10 02:30:00'", pyiceberg: "wall = '2024-03-10T02:30:00'" },
  "instant >= '2024-01-01T00:00:00+00:00'",
  "late < '1900-01-01T00:00:02+00:00'",
];

const filesPerPartition = (id, snapshotId) =>
  pyiceberg.python<Record<string, number>>(
    `
    from collections import Counter
    files = [task.file for task in load_table(id).scan(snapshot_id=int(snapshotId)).plan_files()]
    return Counter(f"{file.spec_id} {file.partition}" for file in files)`,
    { id, snapshotId },
  );

/** The tag keeps the first commit, which has one file in each partition, to compare with. */
const partitionedBy = (within, version, spec) => ({
  name: `v${version} by ${spec}`,
  within: catalog(within),
  build: (id) =>
    spark.sql(
      `CREATE TABLE ${id} (${COLUMNS}) USING iceberg PARTITIONED BY (${spec})
       ${tableProperties({ 'format-version': version })}`,
      threeRows(id, 1),
      `ALTER TABLE ${id} CREATE TAG first`,
      threeRows(id, 4),
    ),
  filters: FILTERS,
  also: (table) =>
    test("each partition has one file, under the writer's own values", async () => {
      const written = await filesPerPartition(table.id, table.before.snapshots[0].id);
      expect(Object.values(written)).toEqual([1, 1, 1]);
      expect(await filesPerPartition(table.id, table.first.snapshots.at(-1).id)).toEqual(written);
    }),
});

/** In v1 a dropped partition field stays in the spec, as `void`. */
const changedSpecs = (within, version, policy = {}) => ({
  name: `v${version} whose spec changed three times`,
  within: catalog(within),
  build: (id) =>
    spark.sql(
      `CREATE TABLE ${id} (${COLUMNS}) USING iceberg ${tableProperties({ 'format-version': version })}`,
      ...[
        'ADD PARTITION FIELD days(instant)',
        'ADD PARTITION FIELD text',
        'DROP PARTITION FIELD days(instant)',
      ].flatMap((change, index) => [
        threeRows(id, 6 * index + 1),
        threeRows(id, 6 * index + 4),
        `ALTER TABLE ${id} ${change}`,
      ]),
      threeRows(id, 19),
      threeRows(id, 22),
    ),
  policy,
  filters: FILTERS,
});

const promotedSource = {
  name: 'partition columns that were promoted and renamed',
  within: catalog('rest_local'),
  build: (id) =>
    spark.sql(
      `CREATE TABLE ${id} (id int, n int, f float, d decimal(4, 1), b int) USING iceberg
       PARTITIONED BY (n, f, truncate(5, d), bucket(4, b))`,
      `INSERT INTO ${id} VALUES (1, -7, 0.5, -1.1, 34), (2, 8, float('NaN'), 1.1, 35)`,
      `ALTER TABLE ${id} ALTER COLUMN n TYPE bigint`,
      `ALTER TABLE ${id} ALTER COLUMN f TYPE double`,
      `ALTER TABLE ${id} ALTER COLUMN d TYPE decimal(24, 1)`,
      `ALTER TABLE ${id} ALTER COLUMN b TYPE bigint`,
      `ALTER TABLE ${id} RENAME COLUMN b TO renamed`,
      `INSERT INTO ${id} VALUES (3, -7, 0.5, -1.1, 34), (4, 8, double('NaN'), 1.1, 35)`,
    ),
  filters: ['n = -7', { spark: 'isnan(f)', pyiceberg: 'f IS NAN' }, 'd = -1.1', 'renamed = 35'],
};

const byPyIceberg = {
  name: 'a spec that PyIceberg wrote and changed',
  within: catalog('sqlite_s3'),
  build: (id) =>
    pyiceberg.python(
      `
      table = create_table(id, pa.schema([("id", pa.int64()), ("two words", pa.string()), ("day", pa.date32())]))
      for first, column in ((1, "two words"), (5, "day")):
          table.update_spec().add_identity(column).commit()
          for n in (first, first + 2):
              table.append(pa.table([[n, n + 1], ["a b/ü", None], [-1, 19000]], schema=table.schema().as_arrow()))`,
      { id },
    ),
  filters: [{ spark: "`two words` = 'a b/ü'", pyiceberg: `"two words" = 'a b/ü'` }, "day = '1969-12-31'"],
};

describeScenarios('partitions', [
  partitionedBy('rest_local', 2, 'flag, n, price, text, blob, day, wall, instant'),
  partitionedBy(
    'sqlite_local',
    1,
    ['n', 'price', 'text', 'blob', 'day', 'instant'].map((c) => `bucket(7, ${c})`).join(),
  ),
  partitionedBy('hadoop_s3', 2, 'truncate(10, n), truncate(50, price), truncate(5, text), truncate(2, blob)'),
  partitionedBy('postgres_local', 2, 'years(day), days(wall), months(instant), hours(late)'),
  changedSpecs('hadoop_local', 1),
  changedSpecs('rest_s3', 2, { clustering: { zorder: ['id', 'n'] } }),
  promotedSource,
  byPyIceberg,
]);
