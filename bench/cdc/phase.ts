/** One phase: a fresh table, the writer, and one maintainer beside it. */
import { join } from 'node:path';
import { rewrittenBytes, snapshotTotals, watchFiles } from './files.js';
import type { Maintainer, Stage } from './maintainers.js';
import { Writer } from './writer.js';

export type Phase = Awaited<ReturnType<typeof runPhase>>;

export async function runPhase({ label, start }: Maintainer, stage: Stage, durationMs: number) {
  const { spark, catalog, table, folder } = stage;
  const writer = new Writer(spark, table);
  await writer.createTable();
  const dataFolder = join(catalog.warehouse, ...table.split('.').slice(1), 'data');
  const stopWatching = watchFiles(dataFolder, join(folder, 'written'));
  const stop = await start(stage);
  let problems: string[];
  try {
    await writer.writeFor(durationMs);
  } finally {
    problems = await stop();
  }
  return {
    label,
    problems,
    appends: writer.appends,
    updates: writer.updates,
    bytes: await rewrittenBytes(spark, table, stopWatching()),
    snapshots: await snapshotTotals(spark, table),
    wrongRows: await writer.wrongRows(),
  };
}
