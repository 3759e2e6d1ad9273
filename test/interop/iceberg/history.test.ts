import { expect, test } from 'vitest';
import { catalog, pyiceberg, spark } from '../peers/index.js';
import { sectionOf } from '../support/project.js';
import { describeScenarios } from './scenario.js';
import { tableProperties } from './tables.js';

/** Three commits, each with a file of two rows in `clean` and another in `touched`. */
const threeCommits = (id, properties) =>
  spark.sql(
    `CREATE TABLE ${id} (id bigint, part string) USING iceberg PARTITIONED BY (part) ${tableProperties(properties)}`,
    ...[1, 5, 9].map(
      (start) => `INSERT INTO ${id} SELECT id, IF(id % 2 = 1, 'clean', 'touched') FROM range(${start}, ${start + 4})`,
    ),
  );

function testTotals(table, appliedDeletes = 0) {
  test("the snapshot's totals are those of Spark's metadata tables", async () => {
    const [{ summary }] = await spark.sql<{ summary: Record<string, string> }>(
      `SELECT summary FROM ${table.id}.snapshots WHERE operation = 'replace'`,
    );
    const [totals] = await spark.sql(`SELECT string(count_if(content = 0)) AS \`total-data-files\`,
      string(count_if(content > 0)) AS \`total-delete-files\`,
      string(sum(file_size_in_bytes)) AS \`total-files-size\`,
      string(sum(IF(content = 0, record_count, 0))) AS \`total-records\`,
      string(sum(IF(content = 1, record_count, 0))) AS \`total-position-deletes\`,
      string(sum(IF(content = 2, record_count, 0))) AS \`total-equality-deletes\` FROM ${table.id}.files`);
    const [changes] = await spark.sql(`SELECT string(count_if(status = 1)) AS \`added-data-files\`,
      string(count_if(status = 2)) AS \`deleted-data-files\`,
      string(sum(IF(status = 1, data_file.record_count, 0))) AS \`added-records\`,
      string(sum(IF(status = 2, data_file.record_count, 0))) AS \`deleted-records\`
      FROM ${table.id}.entries WHERE data_file.content = 0 AND snapshot_id = ${table.first.snapshots.at(-1).id}`);
    expect(summary).toMatchObject({ ...totals, ...changes });
    expect(summary['deleted-records'] - summary['added-records']).toBe(appliedDeletes);
  });
}

function testKeptSnapshots(table) {
  test('both peers travel to each kept snapshot', async () => {
    expect(table.first.snapshots.slice(0, -1)).toEqual(table.before.snapshots.slice(1));
    for (const [index, count] of [8, 12, 12].entries()) {
      const snapshotId = table.first.snapshots[index].id;
      const rows = table.truth.rows.filter((row) => Number(/\d+/.exec(row)) <= count);
      expect(await spark.rows(`SELECT * FROM ${table.id} VERSION AS OF ${snapshotId}`)).toEqual(rows);
      expect(await pyiceberg.rows(table.id, { snapshotId })).toEqual(rows);
    }
  });

  test('Spark travels by time', async () => {
    const [{ at }] = await spark.sql(`SELECT string(min(committed_at)) AS at FROM ${table.id}.snapshots`);
    expect(await spark.rows(`SELECT * FROM ${table.id} TIMESTAMP AS OF '${at}'`)).toHaveLength(8);
  });

  test("Spark's incremental read and change log see no rows in the rewrite", async () => {
    const [second, third] = table.first.snapshots;
    const idsSince = ({ id: start }, source) =>
      spark.python(
        'return sorted(row.id for row in spark.read.option("start-snapshot-id", start).table(source).collect())',
        { start, source },
      );
    for (const source of [table.id, `${table.id}.changes`]) {
      expect(await idsSince(second, source)).toEqual([9, 10, 11, 12]);
      expect(await idsSince(third, source)).toEqual([]);
    }
  });
}

const keptHistory = (within, version) => ({
  name: `v${version} that keeps three snapshots`,
  within: catalog(within),
  build: (id) => threeCommits(id, { 'format-version': version }),
  policy: { expiry: { 'older-than': '0s', 'keep-last': 3 } },
  keepsFiles: true,
  also: (table) => [testKeptSnapshots(table), testTotals(table)],
});

async function deleteByPosition(id) {
  await threeCommits(id, { 'write.delete.mode': 'merge-on-read' });
  await spark.sql(`DELETE FROM ${id} WHERE id IN (2, 6, 12)`);
}

/** As a streaming upsert would. Spark's SQL writes no equality deletes, so this goes through Iceberg's Java API. */
async function deleteByEquality(id) {
  await threeCommits(id, { 'format-version': 2 });
  const file = await pyiceberg.python(
    `
    table = load_table(id)
    output = table.io.new_output(table.location() + "/data/equality-deletes.parquet")
    with output.create() as stream:
        pq.write_table(pa.table([[2, 6, 12]], schema=table.schema().select("id").as_arrow()), stream)
    return {"path": output.location, "size": len(output)}`,
    { id },
  );
  await spark.python(
    `
    iceberg = spark._jvm.org.apache.iceberg
    table = iceberg.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, id)
    field_ids = spark.sparkContext._gateway.new_array(spark._jvm.int, 1)
    field_ids[0] = 1
    builder = iceberg.FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(field_ids)
    builder.withPartitionPath("part=touched").withPath(file["path"]).withFileSizeInBytes(file["size"])
    table.newRowDelta().addDeletes(builder.withRecordCount(3).build()).commit()`,
    { id, file },
  );
}

function testAppliedDeletes(table) {
  test('deletes are applied, and their files dropped', async () => {
    expect(sectionOf(table.first.report, 'compaction').skips).toEqual([]);
    expect(await spark.rows(`SELECT file_path FROM ${table.id}.delete_files`)).toEqual([]);
    expect(await spark.rows(`SELECT id FROM ${table.id} WHERE part = 'touched'`)).toEqual(['id=10', 'id=4', 'id=8']);
  });
  testTotals(table, 3);
}

describeScenarios('history and delete files', [
  keptHistory('rest_local', 2),
  keptHistory('hadoop_local', 1),
  { name: 'position deletes', within: catalog('rest_s3'), build: deleteByPosition, also: testAppliedDeletes },
  {
    name: 'equality deletes, which PyIceberg cannot read',
    within: catalog('sqlite_local'),
    peers: ['spark'],
    build: deleteByEquality,
    also: testAppliedDeletes,
  },
]);
