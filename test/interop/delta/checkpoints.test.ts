import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { deltars, spark } from '../peers/index.js';
import { expireFully, unpack } from './corpus.js';

/** Adds a version, with only a transaction mark, for Dredge to checkpoint. */
async function checkpointedByDredge(name) {
  const url = unpack(name);
  await deltars.python(
    `version = load_delta(url).version() + 1
with open(f"{url}/_delta_log/{version:020}.json", "x") as commit:
    commit.write('{"txn":{"appId":"loader","version":7}}')`,
    { url },
  );
  const before = await deltars.rows(url);
  await expireFully(url);
  return { url, before };
}

test.each([
  ['deletion vectors', 'dv-partitioned-with-checkpoint', 'col1 > 20'],
  ['parsed partition values', 'v1-multi-part-partitioned-struct-stats-only', 'part = 2 AND id > 2'],
  [
    'struct statistics of many types',
    'delta-1.2.1-only-struct-stats',
    "`integer` > 5 AND `decimal` < 0 AND `timestamp` > '2020-01-01'",
  ],
  ['the V2 layout', 'v2-json-sidecars-struct-stats-only', 'id > 2'],
])('Spark and delta-rs filter a table by our checkpoint alone, with %s', async (_, name, filter) => {
  const { url, before } = await checkpointedByDredge(name);
  const logFiles = readdirSync(`${url}/_delta_log`).flatMap(
    (file) => /^\d+\.(.*(?:json|parquet))$/.exec(file)?.[1] ?? [],
  );
  expect(logFiles.sort()).toEqual(['checkpoint.parquet', 'json']);
  expect(await deltars.rows(url)).toEqual(before);
  expect(await deltars.python('return load_delta(url).transaction_version("loader")', { url })).toBe(7);

  const original = unpack(name);
  const quoted = filter.replaceAll('`', '"');
  const matching = await deltars.rows(original, { filter: quoted });
  expect(matching).not.toEqual([]);
  expect(await deltars.rows(url, { filter: quoted })).toEqual(matching);
  expect(await spark.rows(`SELECT * FROM delta.\`${url}\` WHERE ${filter}`)).toEqual(matching);
});
