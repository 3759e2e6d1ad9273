import { mapConcurrently } from '../../base/concurrency.js';
import { UsageError } from '../../base/errors.js';
import { canonicalLocation } from '../../storage/location.js';
import type { Table } from '../../table/table.js';
import { reloadSameTable, requireDeletable } from '../guards.js';
import { deleteAll } from '../records.js';
import type { TrashReport, TrashRun } from '../reports.js';
import { NO_FILES, SkipTally, totalsOf } from '../totals.js';
import { forgetRun, MOVES_AT_ONCE, readTrash, type TrashedFile, type TrashedRun } from './ledger.js';

export interface TrashOptions {
  /** One run, or else the whole trash. */
  readonly run?: string;
  readonly dryRun?: boolean;
}

async function chosenRuns(table: Table, id: string | undefined): Promise<TrashedRun[]> {
  const runs = await readTrash(table);
  if (id === undefined) return runs;
  const chosen = runs.filter((run) => run.id === id);
  if (chosen.length > 0) return chosen;
  throw new UsageError(
    `${table.name}: its trash holds no run ${JSON.stringify(id)}. \`dredge trash list\` shows them.`,
  );
}

/** Returns the files that are back. One whose place is taken stays in the trash. */
async function putBack(
  table: Table,
  files: readonly TrashedFile[],
  skips: SkipTally,
  dryRun: boolean,
): Promise<TrashedFile[]> {
  const restored = await mapConcurrently(files, MOVES_AT_ONCE, async (file) => {
    const taken = dryRun
      ? (await table.storage.stat(file.origin)) !== undefined
      : (await table.storage.move(file.location, file.origin)) === 'exists';
    if (taken) skips.add('another file now has its place', file);
    return taken ? [] : [file];
  });
  return restored.flat();
}

const origins = (files: readonly TrashedFile[]): string[] => files.map(({ origin }) => origin).sort();

/**
 * Brings back every trashed file that the table needs after all, as when a slow writer commits late, and deletes the
 * rest of the runs that are `due` for good.
 */
export async function settleTrash(
  table: Table,
  runs: readonly TrashedRun[],
  due: (run: TrashedRun) => boolean,
  dryRun: boolean,
): Promise<TrashReport> {
  const trashed = runs.flatMap((run) => run.files);
  const unneeded = new Set(trashed.map(({ origin }) => canonicalLocation(origin)));
  if (unneeded.size > 0) {
    const head = await reloadSameTable(table, 'remove-orphans');
    for await (const location of head.referencedFiles()) unneeded.delete(canonicalLocation(location));
  }
  const isUnneeded = ({ origin }: TrashedFile): boolean => unneeded.has(canonicalLocation(origin));
  const skips = new SkipTally();
  const restored = new Set(
    await putBack(
      table,
      trashed.filter((file) => !isUnneeded(file)),
      skips,
      dryRun,
    ),
  );

  const dueRuns = runs.filter(due);
  const purged = dueRuns.flatMap((run) => run.files.filter(isUnneeded));
  if (!dryRun) {
    await deleteAll(
      table,
      purged.map(({ location }) => location),
    );
    for (const run of dueRuns) {
      if (run.files.every((file) => isUnneeded(file) || restored.has(file))) await forgetRun(table, run);
    }
  }
  return { dryRun, restored: origins([...restored]), purged: totalsOf(purged), skips: skips.list() };
}

export async function listTrash(table: Table, { run }: TrashOptions = {}): Promise<TrashRun[]> {
  return (await chosenRuns(table, run))
    .filter(({ files }) => files.length > 0)
    .map(({ id, trashedAt, files }) => ({
      run: id,
      trashedAt: new Date(trashedAt).toISOString(),
      ...totalsOf(files),
      paths: origins(files),
    }));
}

/** Never replaces a file, and works on a table that is on hold or refuses other changes. */
export async function restoreTrash(table: Table, { run, dryRun = false }: TrashOptions = {}): Promise<TrashReport> {
  const skips = new SkipTally();
  const restored: TrashedFile[][] = [];
  // Newest first: where one path was trashed twice, the later file is the one to have back.
  for (const trashed of (await chosenRuns(table, run)).reverse()) {
    const back = await putBack(table, trashed.files, skips, dryRun);
    if (!dryRun && back.length === trashed.files.length) await forgetRun(table, trashed);
    restored.push(back);
  }
  return { dryRun, restored: origins(restored.flat()), purged: NO_FILES, skips: skips.list() };
}

export async function purgeTrash(
  table: Table,
  options: TrashOptions & { readonly hold: boolean },
): Promise<TrashReport> {
  requireDeletable(table, 'remove-orphans', options);
  return settleTrash(table, await chosenRuns(table, options.run), () => true, options.dryRun ?? false);
}
