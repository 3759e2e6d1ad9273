/** What was written and what was committed, from the disk and from Spark. No compactor's own report is used. */
import { linkSync, mkdirSync, readdirSync, statSync, watch } from 'node:fs';
import { basename, join } from 'node:path';
import { sumBy } from '../../src/base/collections.js';
import { hasErrorCode } from '../../src/base/errors.js';
import type { Spark } from './writer.js';

const isParquet = (name: string) => name.endsWith('.parquet') && !name.startsWith('.');
const isDeleteFile = (name: string) => name.endsWith('-deletes.parquet');

/** Spark names the data and the delete files of one statement after the same id. */
const statementOf = (name: string) => /^\d+-\d+-([\da-f-]{36})-/.exec(name)?.[1];

/**
 * Spark deletes the outputs of a failed commit, so each new file gets a second link in `keep`. The function that this
 * returns stops watching, and gives the size of every file by name.
 */
export function watchFiles(dataFolder: string, keep: string): () => Map<string, number> {
  mkdirSync(keep);
  const link = (path: string) => {
    try {
      if (isParquet(basename(path))) linkSync(path, join(keep, basename(path)));
    } catch (error) {
      if (!hasErrorCode(error, 'EEXIST') && !hasErrorCode(error, 'ENOENT')) throw error;
    }
  };
  const watchers = readdirSync(dataFolder).map((partition) =>
    watch(join(dataFolder, partition), (event, name) => {
      if (event === 'rename' && name) link(join(dataFolder, partition, name));
    }).unref(),
  );
  return () => {
    for (const watcher of watchers) watcher.close();
    for (const path of readdirSync(dataFolder, { recursive: true, encoding: 'utf8' })) link(join(dataFolder, path));
    return new Map(readdirSync(keep).map((name) => [name, statSync(join(keep, name)).size]));
  };
}

export async function rewrittenBytes(spark: Spark, table: string, written: ReadonlyMap<string, number>) {
  const added = await spark.sql<{ path: string; bytes: number; content: number; operation: string }>(
    `SELECT DISTINCT data_file.file_path AS path, data_file.file_size_in_bytes AS bytes, data_file.content, operation
      FROM ${table}.all_entries JOIN ${table}.snapshots USING (snapshot_id) WHERE status = 1`,
  );
  const held = new Set(added.map(({ path }) => basename(path)));
  const updates = new Set([...written.keys()].filter(isDeleteFile).flatMap((name) => statementOf(name) ?? []));
  const isWasted = (name: string) => !held.has(name) && !isDeleteFile(name) && !updates.has(statementOf(name) ?? '');
  return {
    committed: sumBy(added, ({ bytes, content, operation }) => (operation === 'replace' && content === 0 ? bytes : 0)),
    wasted: sumBy([...written], ([name, bytes]) => (isWasted(name) ? bytes : 0)),
  };
}

export interface SnapshotTotals {
  readonly operation: string;
  readonly dataFiles: number;
  readonly deleteFiles: number;
}

/** Oldest first. */
export const snapshotTotals = (spark: Spark, table: string) =>
  spark.sql<SnapshotTotals>(
    `SELECT operation, int(summary['total-data-files']) AS dataFiles, int(summary['total-delete-files']) AS deleteFiles
      FROM ${table}.snapshots ORDER BY committed_at`,
  );
