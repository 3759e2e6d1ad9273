import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../../support/scratch.js';
import { catalog, deltaCatalogs, deltars, newTable } from '../peers/index.js';
import { testProject } from '../support/project.js';
import { COMPACT_NOW, expectRewritten, FORGET_NOW } from './passes.js';
import { spark } from './spark.js';
import { stored } from './stored.js';

const local = catalog('delta_local');
const idsBelow = (end) => Array.from({ length: end }, (_, id) => `id=${id}`).sort();

/** `maintain` runs the policy, which must rewrite something. */
async function maintainedTable(within, policy) {
  const table = await newTable(within);
  const project = testProject({ catalogs: [within], policies: [{ tables: [table.id], ...policy }] });
  return { ...table, maintain: async () => expectRewritten((await project.run())[table.id]) };
}

test('a structured stream sees each row once, whether it runs through a compaction or resumes after it', async () => {
  const { sql, url, namespace, maintain } = await maintainedTable(local, COMPACT_NOW);
  const append = (from) => spark.sql(`INSERT INTO ${sql} SELECT id FROM range(${from}, ${from + 6}, 1, 3)`);
  const folder = scratchFolder();
  const resume = () =>
    spark.python(
      `writer = spark.readStream.format("delta").load(url).writeStream.trigger(availableNow=True)
writer.option("checkpointLocation", f"{folder}/offsets").start(f"{folder}/sink", format="parquet").awaitTermination()
return rows(spark.read.parquet(f"{folder}/sink"))`,
      { url, folder },
    );
  const catchUp = () =>
    spark.python('state[namespace].processAllAvailable(); return rows(spark.table(namespace))', { namespace });

  await spark.sql(`CREATE TABLE ${sql} USING delta AS SELECT id FROM range(0, 6, 1, 3)`);
  await spark.python(
    `reader = spark.readStream.format("delta").option("maxFilesPerTrigger", 2).load(url)
state[namespace] = reader.writeStream.trigger(processingTime="500 milliseconds").start(format="memory", queryName=namespace)`,
    { url, namespace },
  );
  onTestFinished(() => spark.python('state.pop(namespace).stop()', { namespace }));
  expect(await resume()).toEqual(idsBelow(6));
  expect(await catchUp()).toEqual(idsBelow(6));

  for (const from of [6, 12]) {
    await append(from);
    await maintain();
  }
  await append(18);
  expect(await catchUp()).toEqual(idsBelow(24));
  expect(await resume()).toEqual(idsBelow(24));
});

test.each([
  ['rewrite files', false],
  ['use deletion vectors', true],
])('a change feed holds every change once and nothing else, where writers %s', async (_how, vectors) => {
  const { sql, url, maintain } = await maintainedTable(local, COMPACT_NOW);
  await spark.sql(
    `CREATE TABLE ${sql} USING delta
      TBLPROPERTIES ('delta.enableChangeDataFeed' = true, 'delta.enableDeletionVectors' = ${vectors})
      AS SELECT id FROM range(0, 4, 1, 2)`,
    `DELETE FROM ${sql} WHERE id = 1`,
  );
  await maintain();
  await spark.sql(`UPDATE ${sql} SET id = 20 WHERE id = 2`, `INSERT INTO ${sql} VALUES (4)`);
  await maintain();
  await spark.sql(`DELETE FROM ${sql} WHERE id = 3`);

  const expected = [
    ...[0, 1, 2, 3].map((id) => [0, 'insert', id]),
    [1, 'delete', 1],
    [3, 'update_preimage', 2],
    [3, 'update_postimage', 20],
    [4, 'insert', 4],
    [6, 'delete', 3],
  ]
    .map(([version, type, id]) => `_commit_version=${version}, _change_type="${type}", id=${id}`)
    .sort();
  const args = { url, columns: ['_commit_version', '_change_type', 'id'] };
  const bySpark = `forget(url)
return rows(spark.read.format("delta").options(readChangeFeed=True, startingVersion=0).load(url).select(columns))`;
  const byDeltars = 'return canonical(pa.table(load_delta(url).load_cdf(0).read_all()).select(columns))';
  expect(await spark.python(bySpark, args)).toEqual(expected);
  expect(await deltars.python(byDeltars, args)).toEqual(expected);
});

test.each(deltaCatalogs)('a replayed batch is ignored after its commit has left the log of $name', async (within) => {
  const { sql, url, maintain } = await maintainedTable(within, FORGET_NOW);
  const writeBatch = (batch) =>
    spark.python(
      `forget(url)
writer = spark.range(batch * 4, batch * 4 + 4, 1, 2).write.format("delta").mode("append")
writer.options(txnAppId="spark-loader", txnVersion=batch).save(url)`,
      { url, batch },
    );
  await writeBatch(0);
  await writeBatch(1);
  await deltars.python(
    `marks = deltalake.CommitProperties(app_transactions=[deltalake.Transaction("native-loader", 7)])
write_delta(url, pa.table({"id": [-1]}), commit_properties=marks)`,
    { url },
  );
  await maintain();
  expect(await stored(url).versions()).toEqual([3]);

  await writeBatch(1);
  expect(await spark.rows(`SELECT * FROM ${sql} WHERE id >= 0`)).toEqual(idsBelow(8));
  await writeBatch(2);
  expect(await spark.rows(`SELECT * FROM ${sql} WHERE id >= 0`)).toEqual(idsBelow(12));
  expect(await deltars.python('return load_delta(url).transaction_version("native-loader")', { url })).toBe(7);
});
