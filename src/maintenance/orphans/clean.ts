/**
 * Orphan cleanup. `find.ts` compares a `listing.ts` with what the table references, in the `folders.ts` that are its
 * alone. `ledger.ts` moves files to the trash, and `trash.ts` restores what is `needed.ts` and purges the rest.
 */
import { DAY, formatBytes, GiB } from '../../base/units.js';
import type { Neighbour } from '../../policy/neighbours.js';
import type { OrphansPolicy } from '../../policy/resolved.js';
import type { Table } from '../../table/table.js';
import { REWRITES_FOLDER } from '../compaction/stored.js';
import { type DeletionOptions, refuse, requireDeletable, requireSafeAge } from '../guards.js';
import { deleteAll, workLocation } from '../records.js';
import type { OrphansReport } from '../reports.js';
import { NO_FILES, totalsOf } from '../totals.js';
import { findOrphans, type Orphans } from './find.js';
import { requireNoNeighbour } from './folders.js';
import { moveToTrash, readTrash, requireReachableTrash, type TrashPlace } from './ledger.js';
import { hasHadItsTime, rescueFromTrash, settleTrash } from './trash.js';

export interface CleanOptions extends DeletionOptions, TrashPlace {
  /** The configured tables. Asked only when there is something to remove. */
  readonly neighbours?: () => Promise<readonly Neighbour[]>;
}

/** No pass waits this long for its stored tasks, so they are what a crash left behind. */
const ABANDONED_TASK_MS = 7 * DAY;
const USUAL_MAX_SHARE = 0.5;
/** A few failed jobs can outweigh a small table, so below both of these the usual share does not apply. */
const SMALL_BACKLOG = { files: 1000, bytes: 10 * GiB };

async function removeAbandonedTasks(table: Table, now: number): Promise<void> {
  const { objects } = await table.storage.listFolder(workLocation(table, REWRITES_FOLDER));
  const abandoned = objects.filter(({ modifiedAt = now }) => modifiedAt < now - ABANDONED_TASK_MS);
  await deleteAll(
    table,
    abandoned.map(({ location }) => location),
  );
}

/** By bytes: thousands of old metadata files are an ordinary backlog, and most of the data is not. */
async function requirePlausibleShare(table: Table, orphans: Orphans, maxShare: number | undefined): Promise<void> {
  const { files, bytes } = totalsOf(orphans.files);
  if (maxShare === undefined && files < SMALL_BACKLOG.files && bytes < SMALL_BACKLOG.bytes) return;
  const share = maxShare ?? USUAL_MAX_SHARE;
  if (bytes === 0 || share >= 1) return;
  const listedBytes = await orphans.listedBytes(bytes / share);
  if (listedBytes >= bytes / share) return;
  throw refuse(
    table,
    `${Math.ceil((100 * bytes) / listedBytes)}% of its bytes look orphaned (${formatBytes(bytes)} in ${files} ` +
      'files), as when a catalog points at old metadata, so nothing was removed. See them with `dredge orphans ' +
      '--dry-run --max-share 100%`, and confirm by leaving out --dry-run (in a policy: orphans.max-share).',
  );
}

async function clean(table: Table, orphans: Orphans, policy: OrphansPolicy, options: CleanOptions) {
  const { dryRun = false, trashLocation } = options;
  const earlierRuns = await readTrash(table, options);
  const now = await table.storage.now(table.location);
  const due = new Set(earlierRuns.filter((run) => hasHadItsTime(run, now, policy.trashMs)));
  if (orphans.files.length + due.size > 0) {
    requireNoNeighbour(table, orphans.folders, (await options.neighbours?.()) ?? []);
  }
  await requirePlausibleShare(table, orphans, policy.maxShare);
  requireReachableTrash(table, orphans.files, options);

  const moves = !dryRun && orphans.files.length > 0;
  const run = moves ? await moveToTrash(table, orphans.files, now, { cause: 'orphans', trashLocation }) : undefined;
  // This run is looked at too: a writer may have committed one of its files while they moved.
  const runs = run ? [...earlierRuns, run] : earlierRuns;
  // What an expiry trashed is its own to purge, or a plan would count it twice.
  const settled = await settleTrash(table, runs, { isDue: (one) => one.cause === 'orphans' && due.has(one), dryRun });
  if (!dryRun) await removeAbandonedTasks(table, now);

  const trashed = run?.files.map(({ origin, sizeBytes }) => ({ location: origin, sizeBytes })) ?? orphans.files;
  return {
    ...settled,
    run: run?.id,
    trashed: totalsOf(trashed),
    paths: trashed.map(({ location }) => location).sort(),
    skips: [...orphans.skips, ...settled.skips],
  };
}

/** Moves unreferenced files to the trash, restores any there that the table needs, and purges what has had its time. */
export async function cleanOrphans(table: Table, policy: OrphansPolicy, options: CleanOptions): Promise<OrphansReport> {
  requireDeletable(table, 'remove-orphans', options);
  if (!options.allowShortRetention) requireSafeAge(table, 'older-than', policy.olderThanMs);
  let orphans: Orphans;
  try {
    orphans = await findOrphans(table, policy);
  } catch (error) {
    // The file that the scan missed may be in the trash. Then the table is repaired, and no more is done to it now.
    const rescue = await rescueFromTrash(table, options);
    if (rescue.restored.length === 0) throw error;
    const skip = { reason: 'the search for orphans waits for the next run', ...NO_FILES };
    return { ...rescue, run: undefined, trashed: NO_FILES, paths: [], skips: [...rescue.skips, skip] };
  }
  return clean(table, orphans, policy, options);
}
