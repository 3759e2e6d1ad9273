/** `VACUUM` does the work of both expiry and orphan cleanup. docs/cleanup.md explains each difference. */
import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { spark } from '../delta-e2e/spark.js';
import { commitPath, stored } from '../delta-e2e/stored.js';
import { catalog, newTable } from '../peers/index.js';
import { testProject } from '../support/project.js';
import {
  ageFiles,
  below,
  differences,
  LONG_AGO_MS,
  ODD_VALUES,
  plant,
  rowsOfVersions,
  tableFiles,
  without,
} from './support.js';

const STREAM_STATE = ['checkpoint/commits/0', 'checkpoint/metadata', 'checkpoint/offsets/0'];

function nineRows(first) {
  const values = Array.from({ length: 9 }, (_, n) => `(${first + n}, ${ODD_VALUES[n % ODD_VALUES.length]})`);
  return `SELECT /*+ COALESCE(1) */ * FROM VALUES ${values.join(', ')} AS t(id, kind)`;
}

/** Makes the history so far look old, so that both engines can keep their usual week. */
async function ageHistory({ url }) {
  const files = stored(url);
  for (const path of (await files.versions()).map(commitPath)) {
    const text = (await files.read(path)).toString();
    const earlier = (time) => String(Number(time) - LONG_AGO_MS);
    await files.write(path, text.replace(/(?<="(?:timestamp|deletionTimestamp)":)\d+/g, earlier));
  }
  await ageFiles(url);
  await spark.python('forget(url)', { url });
}

/** Spark otherwise neither restores nor reads a version that was committed before the table's retention. */
async function allowOldVersions() {
  const key = 'spark.databricks.delta.vacuum.enforceTimeTravelWithinDeletedFileRetentionDuration';
  await spark.python('spark.conf.set(key, "false")', { key });
  onTestFinished(() => spark.python('spark.conf.unset(key)', { key }));
}

/** `VACUUM` also lists folders, which it removes if they turn out to be empty. */
async function vacuumDryRun(table) {
  const listed = (await spark.sql(`VACUUM ${table.sql} DRY RUN`)).map(({ path }) => path);
  return below(table, listed).filter((path) => !statSync(join(table.url, path)).isDirectory());
}

const changesSince = ({ sql }, version) =>
  spark.rows(`SELECT id, kind, _change_type, _commit_version FROM table_changes('${sql}', ${version})`);

test("expiry and orphan cleanup remove VACUUM's files, less a stream's state and the oldest kept changes", async () => {
  const within = catalog('delta_local');
  const table = await newTable(within);
  const { id, sql, url } = table;
  const files = stored(url);
  await allowOldVersions();
  await spark.sql(
    `CREATE TABLE ${sql} USING delta PARTITIONED BY (kind) TBLPROPERTIES (
      'delta.enableDeletionVectors' = 'true', 'delta.enableChangeDataFeed' = 'true') AS ${nineRows(0)}`,
    `UPDATE ${sql} SET id = -4 WHERE id = 4`,
    `INSERT OVERWRITE ${sql} ${nineRows(100)}`,
    `DELETE FROM ${sql} WHERE id = 104`,
    `INSERT OVERWRITE ${sql} ${nineRows(200)}`,
    `UPDATE ${sql} SET id = -204 WHERE id = 204`,
  );
  const oldestKept = await files.version();
  const partitions = new Set((await files.dataFiles()).filter((path) => path.startsWith('kind=')).map(dirname));
  const orphans = [
    ...[...partitions].map((folder) => `${folder}/failed.parquet`),
    '_change_data/cdc-failed.parquet',
    'deletion_vector_00000000-0000-4000-8000-000000000000.bin',
    'notes 100%.txt',
  ].sort();
  await plant(url, [...orphans, ...STREAM_STATE, '_SUCCESS', '.hidden', '_temporary/0/part.parquet']);
  await ageHistory(table);
  // This brings back files and a deletion vector whose tombstones are long past the retention.
  await spark.sql(`RESTORE ${sql} VERSION AS OF 3`);
  await plant(url, ['being-written.parquet']);

  const kept = [oldestKept, oldestKept + 1];
  const read = async () => ({
    rows: await rowsOfVersions(table, kept),
    changes: await changesSince(table, oldestKept),
  });
  const [contents, before] = [await read(), await tableFiles(url)];
  const vacuumed = await vacuumDryRun(table);

  const project = testProject({ catalogs: [within], policies: [{ tables: [id], expiry: {} }] });
  const trashed = below(table, (await project.json(['orphans', id])).paths);
  const retention = ['--older-than=7d', '--keep-last=1'];
  const expired = below(table, (await project.json(['expire', id, ...retention])).paths);
  const ours = without(before, await tableFiles(url));

  const oldestChanges = (await files.actions(oldestKept)).flatMap(({ cdc }) =>
    cdc ? decodeURIComponent(cdc.path) : [],
  );
  expect(oldestChanges).not.toEqual([]);
  expect(differences(ours, vacuumed)).toEqual({
    onlyOurs: [],
    onlyTheirs: [...oldestChanges, ...STREAM_STATE].sort(),
  });
  expect(trashed).toEqual(orphans);
  expect([...trashed, ...expired].sort()).toEqual(ours);
  for (const kind of [/^kind=.*\.parquet$/, /^deletion_vector_/, /^_change_data\//]) {
    expect(expired).toContainEqual(expect.stringMatching(kind));
  }
  expect(contents.rows).toHaveLength(9 + 8);
  expect(await read()).toEqual(contents);
});
