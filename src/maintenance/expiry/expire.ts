import { formatDuration } from '../../base/units.js';
import type { ExpiryPolicy } from '../../policy/resolved.js';
import { canonicalLocation, relativeLocation } from '../../storage/location.js';
import type { ExpiredFile, ExpiryPlan, Table } from '../../table/table.js';
import { Attempts } from '../attempts.js';
import {
  type DeletionOptions,
  reloadSameTable,
  requireDeletable,
  requireSafeAge,
  requireTableRetention,
} from '../guards.js';
import { deleteAll } from '../records.js';
import type { ExpiryReport, Skip } from '../reports.js';
import { SkipTally, totalsOf } from '../totals.js';
import { loadPending, savePending, type StoredDeletion } from './pending.js';

function requireSafeRetention(table: Table, policy: ExpiryPolicy): void {
  const own = table.settings;
  requireSafeAge(table, 'older-than', policy.olderThanMs);
  requireTableRetention(table, 'older-than', policy.olderThanMs, own.olderThanMs, formatDuration);
  requireTableRetention(table, 'keep-last', policy.keepLast, own.keepLast, String);
  if (own.logOlderThanMs === undefined || policy.logOlderThanMs === undefined) return;
  requireSafeAge(table, 'log-older-than', policy.logOlderThanMs);
  requireTableRetention(table, 'log-older-than', policy.logOlderThanMs, own.logOlderThanMs, formatDuration);
}

/** The suspects that are the table's own, once each, by canonical location. */
function ownFiles(table: Table, suspects: readonly ExpiredFile[], skips: SkipTally): Map<string, ExpiredFile> {
  const folders = [table.location, ...(table.otherFolders ?? [])];
  const files = new Map(suspects.map((file) => [canonicalLocation(file.location), file]));
  for (const [key, file] of files) {
    const below = folders.map((folder) => relativeLocation(folder, file.location));
    if (below.some((path) => path !== undefined && !path.split('/').includes('..'))) continue;
    skips.add("outside the table's own folders, so perhaps another table's", file);
    files.delete(key);
  }
  return files;
}

/** Takes out what the table needs. Reads all of its references, so any failure stops the deletion. */
async function spareReferenced(table: Table, plan: ExpiryPlan, files: Map<string, ExpiredFile>): Promise<void> {
  if (files.size === 0) return;
  for await (const location of table.referencedFiles(plan.oldestKept?.id)) files.delete(canonicalLocation(location));
}

function report(plan: ExpiryPlan, files: readonly ExpiredFile[], skips: Skip[], dryRun: boolean): ExpiryReport {
  return {
    dryRun,
    expiredVersions: plan.versions.map(String),
    expiredRefs: plan.refs,
    oldestKeptAt: plan.oldestKept && new Date(plan.oldestKept.createdAt).toISOString(),
    pins: plan.pins,
    upkeep: plan.upkeep,
    deleted: totalsOf(files),
    paths: files.map(({ location }) => location).sort(),
    skips,
  };
}

async function preview(table: Table, plan: ExpiryPlan, pending: readonly StoredDeletion[]): Promise<ExpiryReport> {
  const skips = new SkipTally();
  const leftOver = ownFiles(
    table,
    pending.flatMap(({ files }) => files),
    new SkipTally(),
  );
  await spareReferenced(table, plan, leftOver);
  const files = ownFiles(table, [...leftOver.values(), ...plan.files], skips);
  return report(plan, [...files.values()], skips.list(), true);
}

/**
 * Drops old versions, then deletes the files that only they needed. The plan is made afresh on every attempt, since the
 * winner of a race may have tagged what we meant to drop. Nothing is deleted until an attempt is known to have landed,
 * and then only what a freshly loaded table does not need.
 */
export async function expireTable(table: Table, policy: ExpiryPolicy, options: DeletionOptions): Promise<ExpiryReport> {
  const { clock } = options;
  requireDeletable(table, 'expire', options);
  if (!options.allowShortRetention) requireSafeRetention(table, policy);
  const now = clock.now();
  let plan = await table.planExpiry(policy, now);
  const pending = await loadPending(table);
  if (options.dryRun) return preview(table, plan, pending);

  const attempts = new Attempts(table, clock);
  let head = table;
  let unconfirmed: ExpiryPlan | undefined;
  if (plan.commit !== undefined || plan.files.length > 0) await table.prepareChange();
  for (;;) {
    if (plan.files.length > 0) pending.push(await savePending(head, plan.files, now));
    const outcome = await plan.commit?.();
    if (outcome === undefined || outcome.kind === 'committed') break;
    if (outcome.kind === 'unknown') unconfirmed = plan;
    if (!(await attempts.again(outcome))) {
      const nothing = { ...plan, versions: [], refs: [], upkeep: [], oldestKept: undefined };
      return { ...report(nothing, [], [], false), yielded: 'writers won every race to commit' };
    }
    head = await reloadSameTable(head, 'expire');
    plan = await head.planExpiry(policy, now);
  }
  // With nothing left to commit after a lost reply, it was that attempt which landed.
  const done = plan.commit === undefined && unconfirmed ? unconfirmed : plan;

  const skips = new SkipTally();
  const files = ownFiles(
    head,
    pending.flatMap((deletion) => deletion.files),
    skips,
  );
  if (files.size > 0) await spareReferenced(await reloadSameTable(head, 'expire'), plan, files);
  await deleteAll(
    head,
    [...files.values()].map(({ location }) => location),
  );
  await deleteAll(
    head,
    pending.map(({ location }) => location),
  );
  return report(done, [...files.values()], skips.list(), false);
}
