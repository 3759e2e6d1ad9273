/** One table for each feature, as Spark writes it. `features.test.ts` says what the keys mean. */
import { expect } from 'vitest';
import { spark } from './spark.js';
import { stored } from './stored.js';

const LAST_CHECKPOINT = '_delta_log/_last_checkpoint';

/** Twelve rows in three files. */
const select = (columns = '', from = 0) =>
  `SELECT id, concat('row ', id % 5) AS label ${columns && `, ${columns}`} FROM range(${from}, ${from + 12}, 1, 3)`;
const cycle = (...values) => `array(${values.join(', ')})[int(id % ${values.length})]`;
const properties = (settings) =>
  `TBLPROPERTIES (${Object.entries(settings).map(([key, value]) => `'delta.${key}' = '${value}'`)})`;
const create = ({ sql }, clauses, columns = '') => `CREATE TABLE ${sql} USING delta ${clauses} AS ${select(columns)}`;
const insert = ({ sql }, columns = '', from = 12) => `INSERT INTO ${sql} ${select(columns, from)}`;

/** Three commits, and a checkpoint of the last. */
const checkpointed = (table, settings = {}) =>
  spark.sql(create(table, properties({ checkpointInterval: 2, ...settings })), insert(table), insert(table, '', 24));

/** `column` is a chain of calls on Delta's column builder: SQL cannot declare these. */
const createWithColumn = ({ url }, name, column) =>
  spark.python(
    `api, session = spark._jvm.io.delta.tables.DeltaTable, spark._jsparkSession
column = api.columnBuilder(session, name).dataType("BIGINT").${column}.build()
api.create(session).location(url).addColumn("id", "BIGINT").addColumn("label", "STRING").addColumn(column).execute()`,
    { url, name },
  );

const columnMapping = (mode) => ({
  name: `column_mapping_by_${mode}`,
  evidence: new RegExp(`"delta.columnMapping.mode":"${mode}"`),
  write: (table) =>
    spark.sql(
      create(
        table,
        `PARTITIONED BY (part) ${properties({ 'columnMapping.mode': mode })}`,
        "id % 2 AS part, id * 10 AS old, 'dropped' AS reused, named_struct('a b', id, 'l', array(struct(id))) AS nested",
      ),
      `ALTER TABLE ${table.sql} RENAME COLUMN old TO renamed`,
      `ALTER TABLE ${table.sql} DROP COLUMN reused`,
      `ALTER TABLE ${table.sql} ADD COLUMN reused string`,
      insert(table, "id % 2, id * 10, named_struct('a b', id, 'l', array(struct(id))), 'new'"),
    ),
  filters: ['renamed >= 230', 'reused IS NULL', 'part = 1'],
});

const EVERY_TYPE = [
  `${cycle('true', 'false', 'NULL')} AS flag`,
  `${cycle('-128Y', '127Y', 'NULL')} AS tiny`,
  `${cycle('-32768S', '32767S')} AS small`,
  `${cycle('-9223372036854775807L', '9223372036854775807L', 'NULL')} AS big`,
  `${cycle("float('NaN')", "float('-0.0')", '0.1F', 'NULL')} AS single`,
  `${cycle("double('NaN')", "double('-Infinity')", '0.1D', "double('-0.0')")} AS wide`,
  `${cycle('-0.01BD', '99999999999999999999999999999999999.99BD', 'NULL')} AS price`,
  `${cycle("''", "repeat('z', 80)", "'日本語😀'", 'NULL')} AS words`,
  `${cycle("X'00ff'", "X''", 'NULL')} AS bytes`,
  `${cycle("DATE'1900-01-01'", "DATE'9999-12-31'", 'NULL')} AS born`,
  `${cycle("TIMESTAMP'1969-12-31 23:59:59.999999'", "TIMESTAMP'2024-01-02 03:04:05.678901'", 'NULL')} AS instant`,
  `${cycle('array(1, NULL)', 'array()', 'NULL')} AS items`,
  `${cycle("map('k', named_struct('x', id))", 'NULL')} AS pairs`,
  `${cycle("named_struct('x', id, 'y', 'a')", "named_struct('x', NULL, 'y', NULL)", 'NULL')} AS point`,
];

const PARTITION_VALUES = {
  flag: 'true',
  tiny: '-128Y',
  small: '32767S',
  whole: '-1',
  big: '9223372036854775807L',
  single: '1.5F',
  wide: '1.0E-7D',
  price: '12.30BD',
  words: "'a'",
  bytes: "X'6162'",
  born: "DATE'1969-12-31'",
  instant: "TIMESTAMP'2024-01-02 03:04:05.678901'",
  wall: "TIMESTAMP_NTZ'2024-01-02 03:04:05.678901'",
};

export const SPARK_TABLES = [
  {
    name: 'every_type',
    evidence: /decimal\(37,2\)/,
    write: (table) => spark.sql(create(table, '', EVERY_TYPE.join(', '))),
    filters: [
      'big = 9223372036854775807',
      'wide > 1',
      "words > 'zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz'",
      "instant > '2024-01-02T03:04:05.6789Z'",
      'price < 0',
      'born IS NULL',
    ],
  },
  {
    name: 'multi_part_checkpoint',
    evidence: /checkpoint\.0+2\.\d+\.parquet/,
    async write(table) {
      await spark.sql(create(table, ''));
      await spark.python(
        `session = spark.newSession()
session.conf.set("spark.databricks.delta.checkpoint.partSize", "2")
session.sql(statement)`,
        { statement: `ALTER TABLE ${table.sql} SET ${properties({ checkpointInterval: 1 })}` },
      );
    },
  },
  {
    name: 'v2_checkpoint',
    evidence: /_sidecars\//,
    sparkTravels: true,
    write: (table) => checkpointed(table, { checkpointPolicy: 'v2' }),
  },
  {
    name: 'damaged_last_checkpoint',
    evidence: /\d\.checkpoint\.parquet/,
    write: (table) => checkpointed(table).then(() => stored(table.url).write(LAST_CHECKPOINT, '{"version":')),
  },
  {
    name: 'partitions_of_every_type',
    evidence: /"partitionValues":\{[^}]*"wall":null/,
    write(table) {
      const columns = Object.entries(PARTITION_VALUES).map(([name, value]) => `${cycle(value, 'NULL')} AS ${name}`);
      return spark.sql(create(table, `PARTITIONED BY (${Object.keys(PARTITION_VALUES)})`, columns.join(', ')));
    },
    filters: ["instant = '2024-01-02T03:04:05.678901Z'", 'price > 12', 'born IS NULL'],
  },
  {
    name: 'partitions_with_odd_characters',
    evidence: /"place":"日本 é"/,
    writtenInPlace: true,
    write(table) {
      const place = cycle("'a b+c%20d'", "'x/y=z:?#&'", "'日本 é'", 'NULL');
      return spark.sql(create(table, 'PARTITIONED BY (place)', `${place} AS place`));
    },
    filters: ["place = 'a b+c%20d'", "place = 'x/y=z:?#&'", 'place IS NULL'],
  },
  columnMapping('name'),
  columnMapping('id'),
  {
    name: 'deletion_vectors',
    evidence: /"deletionVector":\{/,
    sparkTravels: true,
    writtenInPlace: true,
    write: (table) =>
      spark.sql(
        create(table, properties({ enableDeletionVectors: true })),
        `DELETE FROM ${table.sql} WHERE id IN (2, 5)`,
        `UPDATE ${table.sql} SET label = 'updated' WHERE id = 6`,
      ),
    filters: ["label = 'updated'"],
    async lastly({ sql }) {
      const left = await spark.sql(`DELETE FROM ${sql} WHERE id < 10`, `SELECT id FROM ${sql} ORDER BY id`);
      expect(left).toEqual([{ id: 10 }, { id: 11 }]);
    },
  },
  {
    name: 'change_data_feed',
    evidence: /"cdc":\{/,
    write: (table) =>
      spark.sql(create(table, properties({ enableChangeDataFeed: true })), `DELETE FROM ${table.sql} WHERE id = 5`),
  },
  {
    name: 'timestamp_ntz',
    evidence: /"timestampNtz"/,
    write: (table) =>
      spark.sql(create(table, '', "TIMESTAMP_NTZ'2024-03-10 02:30:00.000901' + make_dt_interval(id) AS wall")),
    filters: ["wall > '2024-03-21 02:30:00.0009'", "wall <= '2024-03-10 02:30:00.000901'"],
  },
  {
    name: 'type_widening',
    evidence: /delta\.typeChanges/,
    sparkTravels: true,
    write: (table) =>
      spark.sql(
        create(
          table,
          properties({ enableTypeWidening: true, 'feature.timestampNtz': 'supported' }),
          "int(id) AS n, 0.1F AS f, 1.25BD AS d, DATE'2024-01-02' AS t, array(smallint(id)) AS l",
        ),
        ...[
          'n TYPE bigint',
          'f TYPE double',
          'd TYPE decimal(20, 4)',
          't TYPE timestamp_ntz',
          'l.element TYPE int',
        ].map((change) => `ALTER TABLE ${table.sql} ALTER COLUMN ${change}`),
        insert(table, "id * 10000000000, 0.1D, 1234567890.1234BD, TIMESTAMP_NTZ'2024-01-02 03:04:05', array(70000)"),
      ),
    filters: ['n >= 230000000000', 'f > 0.1000000001', 'd = 1.25'],
    deltars: 'nothing',
  },
  {
    name: 'row_tracking',
    evidence: /"baseRowId":/,
    sparkTravels: true,
    write: (table) =>
      spark.sql(
        create(table, properties({ enableRowTracking: true, enableDeletionVectors: true })),
        `UPDATE ${table.sql} SET label = 'updated' WHERE id = 6`,
      ),
    sparkColumns: '*, _metadata.row_id, _metadata.row_commit_version',
    deltars: 'reads',
    async lastly({ sql }) {
      const counts = await spark.sql(`SELECT count(*) AS n, count(DISTINCT _metadata.row_id) AS ids FROM ${sql}`);
      expect(counts).toEqual([{ n: 13, ids: 13 }]);
    },
  },
  {
    name: 'in_commit_timestamps',
    evidence: /"inCommitTimestamp":/,
    sparkTravels: true,
    write: (table) => spark.sql(create(table, properties({ enableInCommitTimestamps: true }))),
    deltars: 'reads',
  },
  {
    name: 'variant',
    evidence: /"variantType/,
    write(table) {
      const json = cycle(`concat('{"a":', id, ',"b":[1.50,"x",null]}')`, `'"text"'`, "'null'", 'NULL');
      return spark.sql(create(table, '', `parse_json(${json}) AS v`));
    },
    filters: ['v IS NULL'],
    // PySpark cannot turn a null variant into Arrow.
    sparkColumns: 'id, label, to_json(v) AS json, schema_of_variant(v) AS type',
  },
  {
    name: 'generated_column',
    evidence: /delta\.generationExpression/,
    async write(table) {
      await createWithColumn(table, 'twice', 'generatedAlwaysAs("id * 2")');
      await spark.sql(`INSERT INTO ${table.sql} (id, label) ${select()}`);
    },
    filters: ['twice = 22'],
  },
  {
    name: 'identity_column',
    evidence: /delta\.identity\.highWaterMark/,
    async write(table) {
      await createWithColumn(table, 'serial', 'generatedByDefaultAsIdentity()');
      await spark.sql(`INSERT INTO ${table.sql} (id, label) ${select()}`);
    },
    deltars: 'reads',
    async lastly({ sql }) {
      await spark.sql(`INSERT INTO ${sql} (id, label) VALUES (99, 'new')`);
      expect(await spark.sql(`SELECT id FROM ${sql} ORDER BY serial DESC, id LIMIT 1`)).toEqual([{ id: 99 }]);
    },
  },
  {
    name: 'default_column',
    evidence: /CURRENT_DEFAULT/,
    write: (table) =>
      spark.sql(
        create(table, properties({ 'feature.allowColumnDefaults': 'supported' }), 'string(NULL) AS state'),
        `ALTER TABLE ${table.sql} ALTER COLUMN state SET DEFAULT 'new'`,
        `INSERT INTO ${table.sql} (id, label) ${select('', 12)}`,
      ),
    filters: ['state IS NULL', "state = 'new'"],
    deltars: 'reads',
  },
  {
    name: 'constraints',
    evidence: /delta\.constraints\.natural/,
    write: (table) =>
      spark.sql(
        `CREATE TABLE ${table.sql} (id bigint NOT NULL, label string) USING delta ${properties({ appendOnly: true })}`,
        `ALTER TABLE ${table.sql} ADD CONSTRAINT natural CHECK (id >= 0)`,
        insert(table, '', 0),
      ),
    lastly: ({ sql }) => expect(spark.sql(`INSERT INTO ${sql} VALUES (-1, 'x')`)).rejects.toThrow('natural'),
  },
  {
    name: 'domain_metadata',
    evidence: /"domain":"example.loader"/,
    async write(table) {
      await spark.sql(create(table, properties({ 'feature.domainMetadata': 'supported' })));
      const domainMetadata = { domain: 'example.loader', configuration: '{"offset":7}', removed: false };
      await stored(table.url).commit({ domainMetadata });
    },
    deltars: 'reads',
    async lastly({ url }) {
      const domains = await spark.python(
        `log = spark._jvm.org.apache.spark.sql.delta.DeltaLog.forTable(spark._jsparkSession, url)
return log.unsafeVolatileSnapshot().domainMetadata().mkString(" ")`,
        { url },
      );
      expect(domains).toBe('DomainMetadata(example.loader,{"offset":7},false)');
    },
  },
  {
    name: 'liquid_clustering',
    evidence: /"domain":"delta.clustering"/,
    write: (table) => spark.sql(create(table, 'CLUSTER BY (label, id)')),
    hasOwnOrder: true,
    deltars: 'reads',
    async lastly({ sql }) {
      const [detail] = await spark.sql(`OPTIMIZE ${sql}`, `DESCRIBE DETAIL ${sql}`);
      expect(detail.clusteringColumns).toEqual(['label', 'id']);
    },
  },
];
