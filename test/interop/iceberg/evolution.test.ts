import { catalog, pyiceberg, spark } from '../peers/index.js';
import { describeScenarios } from './scenario.js';
import { tableProperties } from './tables.js';

const evolveWithSpark = (version) => (id) =>
  spark.sql(
    `CREATE TABLE ${id} (id int NOT NULL, a string, b string, old string, gone int, back string, n int, f float,
       d decimal(9, 2), must int NOT NULL, s struct<p: int, q: int, gone: string, back: int, f: float>,
       l array<struct<n: int, old: string>>, m map<string, struct<f: float>>)
     USING iceberg ${tableProperties({ 'format-version': version })}`,
    `INSERT INTO ${id} SELECT /*+ COALESCE(1) */ * FROM VALUES
       (1, 'a1', 'b1', 'o1', 1, 'dead', -2147483648, 0.1F, -9999999.99, 1, struct(1, 2, 'g', 3, 0.1F),
        array(struct(1, 'x'), NULL), map('k', struct(0.1F))),
       (2, 'a2', NULL, NULL, 2, 'dead', NULL, float('NaN'), NULL, 2, NULL, NULL, NULL)`,
    ...[
      'RENAME COLUMN a TO swap',
      'RENAME COLUMN b TO a',
      'RENAME COLUMN swap TO b',
      'RENAME COLUMN old TO renamed',
      'RENAME COLUMN s.p TO swap',
      'RENAME COLUMN s.q TO p',
      'RENAME COLUMN s.swap TO q',
      'RENAME COLUMN l.element.old TO renamed',
      'DROP COLUMNS gone, back, s.gone, s.back',
      'ADD COLUMNS back string, s.back int, l.element.added date, m.value.added string, added struct<x: int>',
      'ALTER COLUMN n TYPE bigint',
      'ALTER COLUMN f TYPE double',
      'ALTER COLUMN d TYPE decimal(30, 2)',
      'ALTER COLUMN s.f TYPE double',
      'ALTER COLUMN l.element.n TYPE bigint',
      'ALTER COLUMN m.value.f TYPE double',
      'ALTER COLUMN must DROP NOT NULL',
      'ALTER COLUMN back AFTER id',
    ].map((change) => `ALTER TABLE ${id} ${change}`),
    `INSERT INTO ${id} VALUES (3, 'alive', 'b3', 'a3', 'r3', 9007199254740993, 0.1D, 1234567890123456789012.34, NULL,
       struct(4, 5, 0.1D, 6), array(struct(4294967296, 'y', DATE'2024-02-29')), map('k', struct(0.1D, 'v')), struct(7))`,
    // No file has been written with this last schema.
    `ALTER TABLE ${id} ADD COLUMN latest timestamp`,
  );

const evolveWithPyIceberg = (id) =>
  pyiceberg.python(
    `
    from pyiceberg.types import DoubleType, LongType, StringType

    inner = pa.struct([("n", pa.int32()), ("back", pa.string())])
    columns = [("a", pa.string()), ("b", pa.string()), ("back", pa.string()), ("f", pa.float32()), ("s", inner)]
    table = create_table(id, pa.schema([("id", pa.int32()), *columns]), properties={"format-version": "1"})
    append = lambda **row: table.append(pa.Table.from_pylist([row], table.schema().as_arrow()))
    append(id=1, a="a1", b="b1", back="dead", f=0.1, s={"n": -1, "back": "dead"})
    append(id=2, a="a2", back="dead", f=-0.0)
    for old, new in (("a", "swap"), ("b", "a"), ("swap", "b"), ("s.n", "count")):
        table.update_schema().rename_column(old, new).commit()
    table.update_schema().delete_column("back").delete_column("s.back").commit()
    table.update_schema().add_column("back", StringType()).add_column(("s", "back"), StringType()).commit()
    with table.update_schema() as update:
        update.update_column("id", LongType()).update_column("f", DoubleType()).update_column("s.count", LongType())
    append(id=3, a="a3", b="b3", back="alive", f=0.1, s={"count": 2**40, "back": "alive"})`,
    { id },
  );

/** Files with no field ids, of which one lacks a column and has the others in another order. */
const importWithPyIceberg = (id) =>
  pyiceberg.python(
    `
    first = pa.table({
        "id": [1, 2], "name": ["x", None], "extra": [0.5, None],
        "s": [{"n": 1, "tags": ["t"]}, None], "m": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int64())),
    })
    second = first.select(["m", "s", "name"]).append_column("id", pa.array([3, 4]))
    table = create_table(id, first.schema)
    for n, rows in enumerate([first, second]):
        location = f"{table.location()}/data/imported-{n}.parquet"
        with table.io.new_output(location).create() as output:
            pq.write_table(rows, output)
        table.add_files([location])
    table.update_schema().rename_column("name", "renamed").rename_column("s.n", "count").commit()
    table.append(pa.Table.from_pylist([{"id": 5, "renamed": "native"}], table.schema().as_arrow()))`,
    { id },
  );

/** A Hive-style folder elsewhere. Its files lack the partition column, and hold Spark's 96-bit timestamps. */
const importWithSpark = (id, url) =>
  spark.python(
    `
    rows = """SELECT id + 1 AS id, timestamp_micros(1700000000123456 * (id - 1)) AS seen, string(id) AS note,
        IF(id % 2 = 0, 'north', 'south') AS region FROM range(0, 8, 1, 2)"""
    spark.sql(rows).write.partitionBy("region").parquet(source)
    catalog, name = id.split(".", 1)
    sql(
        f"CREATE TABLE {id} (id bigint, seen timestamp, note string, region string) USING iceberg PARTITIONED BY (region)",
        f"CALL {catalog}.system.add_files('{name}', '\`parquet\`.\`{source}\`')",
    )`,
    { id, source: `${url}-source` },
  );

const evolvedBySpark = (version) => ({
  build: evolveWithSpark(version),
  filters: ["a = 'b1'", 'back IS NULL', 'n < -2147483647', 'f > 0.1 AND f < 1.0', 'd < -1.00', 's.p = 2'],
  // It reads a null list or map of structs as an empty one.
  asPyIcebergReads: (row) => row.replace('l=null, m=null', 'l=[], m={}'),
});

describeScenarios('changed schemas and imported files', [
  { ...evolvedBySpark(2), name: 'v2 evolved by Spark', within: catalog('rest_local') },
  {
    ...evolvedBySpark(1),
    name: 'v1 evolved by Spark, sorted on changed columns',
    within: catalog('hadoop_local'),
    policy: { clustering: { sort: ['back', 'n desc', 's.p'] } },
  },
  {
    name: 'v1 evolved by PyIceberg',
    within: catalog('sqlite_local'),
    build: evolveWithPyIceberg,
    policy: { clustering: { zorder: ['f', 'back'] } },
    filters: ["b = 'a2'", 'back IS NOT NULL', 's.count < 0', 'f > 0.1'],
  },
  {
    name: "PyIceberg's add_files, then a rename",
    within: catalog('rest_s3'),
    build: importWithPyIceberg,
    filters: ["renamed = 'x'", 's.count = 1', 'id > 3'],
  },
  {
    name: "Spark's add_files, whose sources are not the table's to delete",
    within: catalog('postgres_local'),
    build: importWithSpark,
    keepsFiles: true,
    filters: ["region = 'south'", "seen < '1970-01-01T00:00:00+00:00'"],
  },
]);
