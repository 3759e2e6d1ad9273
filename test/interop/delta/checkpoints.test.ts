import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { dredgeJson } from '../../support/dredge.js';
import { scratchFolder } from '../../support/scratch.js';
import { deltars, spark } from '../peers/index.js';
import { expireFully } from './expire-fully.js';

const LAYOUTS = {
  classic: {},
  'struct statistics': {
    'delta.checkpoint.writeStatsAsStruct': 'true',
    'delta.checkpoint.writeStatsAsJson': 'false',
    'delta.columnMapping.mode': 'name',
  },
  V2: {
    'delta.checkpointPolicy': 'v2',
    'delta.columnMapping.mode': 'id',
    'delta.enableRowTracking': 'true',
    'delta.enableInCommitTimestamps': 'true',
  },
};
const FILTER = "amount > 25.5 AND seen > '2024-01-01T00:00:00Z' AND day = '2024-05-02'";

/** An idempotent write: Spark ignores a batch number that the table has seen. */
const writeBatch = (url, batch) =>
  spark.python(
    `rows = spark.range(20 * batch, 20 * batch + 20, 1, 1).selectExpr(
    "id", "CAST(id + 0.25 AS DECIMAL(20, 2)) AS amount", "timestamp_micros(1714521600000001 + id) AS seen",
    "named_struct('name', concat('é', id)) AS who", "IF(id % 2 = 0, DATE'2024-05-02', NULL) AS day")
rows.write.format("delta").mode("append").option("txnAppId", "loader").option("txnVersion", batch).save(url)`,
    { url, batch },
  );

test.each(Object.entries(LAYOUTS))('Spark and delta-rs work from our %s checkpoint alone', async (_, layout) => {
  const url = scratchFolder();
  const table = `delta.\`${url}\``;
  const properties = Object.entries({ ...layout, 'delta.enableDeletionVectors': 'true' }).map(
    ([key, value]) => `'${key}' = '${value}'`,
  );
  await spark.sql(`CREATE TABLE ${table} (id BIGINT, amount DECIMAL(20, 2), seen TIMESTAMP, who STRUCT<name: STRING>, day DATE)
    USING delta PARTITIONED BY (day) TBLPROPERTIES (${properties.join(', ')})`);
  for (const batch of [0, 1]) await writeBatch(url, batch);
  await spark.sql(`DELETE FROM ${table} WHERE id IN (3, 30)`);
  const rowIds = 'delta.enableRowTracking' in layout ? ', _metadata.row_id, _metadata.row_commit_version' : '';
  const everything = () => spark.rows(`SELECT *${rowIds} FROM ${table}`);
  const [bySpark, all, filtered] = [
    await everything(),
    await deltars.rows(url),
    await deltars.rows(url, { filter: FILTER }),
  ];
  expect([all.length, filtered.length]).toEqual([38, 6]);

  // The other partition keeps Spark's files, one of them with a deletion vector.
  await dredgeJson(['compact', url, '--min-files', '2', '--where', "day = '2024-05-02'"]);
  await expireFully(url);
  const logFiles = readdirSync(`${url}/_delta_log`).map((name) => name.replace(/^0+/, ''));
  expect(logFiles.sort()).toEqual(
    [
      '4.checkpoint.parquet',
      '4.json',
      '_last_checkpoint',
      ...logFiles.filter((name) => name.startsWith('_') && name.endsWith('commits')),
    ].sort(),
  );

  expect(await deltars.rows(url)).toEqual(all);
  expect(await deltars.rows(url, { filter: FILTER })).toEqual(filtered);
  expect(await everything()).toEqual(bySpark);
  expect(await spark.rows(`SELECT * FROM ${table} WHERE ${FILTER}`)).toEqual(filtered);
  for (const batch of [1, 2]) await writeBatch(url, batch);
  expect(await deltars.rows(url)).toHaveLength(58);
});
