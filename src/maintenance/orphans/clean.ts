import { DAY } from '../../base/units.js';
import type { OrphansPolicy } from '../../policy/resolved.js';
import type { Table } from '../../table/table.js';
import { REWRITES_FOLDER } from '../compaction/stored.js';
import { type DeletionOptions, requireDeletable, requireSafeAge } from '../guards.js';
import { deleteAll, workLocation } from '../records.js';
import type { OrphansReport } from '../reports.js';
import { totalsOf } from '../totals.js';
import { findOrphans } from './find.js';
import { moveToTrash, readTrash } from './ledger.js';
import { settleTrash } from './trash.js';

/** No pass waits this long for its stored tasks, so they are what a crash left behind. */
const ABANDONED_TASK_MS = 7 * DAY;

async function removeAbandonedTasks(table: Table, now: number): Promise<void> {
  const { objects } = await table.storage.listFolder(workLocation(table, REWRITES_FOLDER));
  const abandoned = objects.filter(({ modifiedAt = now }) => modifiedAt < now - ABANDONED_TASK_MS);
  await deleteAll(
    table,
    abandoned.map(({ location }) => location),
  );
}

/** Moves unreferenced files to the trash, and purges trash that has had its time. */
export async function cleanOrphans(
  table: Table,
  policy: OrphansPolicy,
  options: DeletionOptions,
): Promise<OrphansReport> {
  const dryRun = options.dryRun ?? false;
  requireDeletable(table, 'remove-orphans', options);
  if (!options.allowShortRetention) requireSafeAge(table, 'older-than', policy.olderThanMs);

  const earlierRuns = await readTrash(table);
  const orphans = await findOrphans(table, policy.olderThanMs);
  const now = await table.storage.now(table.location);
  const run = dryRun || orphans.files.length === 0 ? undefined : await moveToTrash(table, orphans.files, now);
  // This run is looked at too: a writer may have committed one of its files while they moved.
  const settled = await settleTrash(
    table,
    run ? [...earlierRuns, run] : earlierRuns,
    (trashed) => trashed !== run && trashed.trashedAt <= now - policy.trashMs,
    dryRun,
  );
  if (!dryRun) await removeAbandonedTasks(table, now);

  const trashed = run?.files.map(({ origin, sizeBytes }) => ({ location: origin, sizeBytes })) ?? orphans.files;
  return {
    dryRun,
    run: run?.id,
    trashed: totalsOf(trashed),
    paths: trashed.map(({ location }) => location).sort(),
    skips: [...orphans.skips, ...settled.skips],
    purged: settled.purged,
    restored: settled.restored,
  };
}
