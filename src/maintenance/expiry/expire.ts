import { formatDuration, SECOND } from '../../base/units.js';
import type { ExpiredFile, ExpiryPlan, Retention, Table } from '../../table/table.js';
import { restoredSince } from '../audit/log.js';
import {
  type DeletionOptions,
  reloadSameTable,
  requireDeletable,
  requireSafeAge,
  requireTableRetention,
} from '../guards.js';
import { requireReachableTrash, type TrashPlace } from '../orphans/ledger.js';
import { deleteAll } from '../records.js';
import type { ExpiryReport } from '../reports.js';
import { totalsOf } from '../totals.js';
import { commitExpiry } from './commit.js';
import { dispose, settleEarlierRuns } from './disposal.js';
import { loadPending, newPendingLocation, savePending } from './pending.js';
import type { ExpiryOutcome } from './report.js';
import { type Suspect, Suspects } from './suspects.js';

export interface ExpiryRequest extends Retention {
  /** Sends the files to the trash for this long. */
  readonly trashMs?: number | undefined;
  /** Without the trash, how long the files outlive the commit. */
  readonly graceMs?: number | undefined;
}

/** A longer grace is left to a later run, so that it holds no worker. */
const LONGEST_WAIT_MS = 30 * SECOND;

function requireSafeRetention(table: Table, policy: Retention): void {
  const own = table.settings;
  requireSafeAge(table, 'older-than', policy.olderThanMs);
  requireTableRetention(table, 'older-than', policy.olderThanMs, own.olderThanMs, formatDuration);
  requireTableRetention(table, 'keep-last', policy.keepLast, own.keepLast, String);
  if (own.logOlderThanMs === undefined || policy.logOlderThanMs === undefined) return;
  requireSafeAge(table, 'log-older-than', policy.logOlderThanMs);
  requireTableRetention(table, 'log-older-than', policy.logOlderThanMs, own.logOlderThanMs, formatDuration);
}

const pathsOf = (files: readonly ExpiredFile[]): string[] => files.map(({ location }) => location).sort();

function report(plan: ExpiryPlan, files: readonly ExpiredFile[], dryRun: boolean): Omit<ExpiryReport, 'skips'> {
  return {
    dryRun,
    expiredVersions: plan.versions.map(String),
    expiredRefs: plan.refs,
    oldestKeptAt: plan.oldestKept && new Date(plan.oldestKept.createdAt).toISOString(),
    pins: plan.pins,
    upkeep: plan.upkeep,
    deleted: totalsOf(files),
    paths: pathsOf(files),
    ...(plan.logFiles?.length ? { logPaths: pathsOf(plan.logFiles) } : {}),
  };
}

function deferral(waiting: readonly Suspect[], graceMs: number): ExpiryOutcome {
  if (waiting.length === 0) return {};
  const first = waiting.reduce((least, { expiredAt }) => Math.min(least, expiredAt), Infinity);
  return { deferred: { ...totalsOf(waiting), dueAt: new Date(first + graceMs).toISOString() } };
}

/**
 * Drops old versions, then removes the files that only they needed. Nothing is removed until an attempt is known to
 * have landed and the grace has passed, and then only what a freshly loaded table does not need.
 */
export async function expireTable(
  table: Table,
  policy: ExpiryRequest,
  options: DeletionOptions & TrashPlace,
): Promise<ExpiryReport> {
  const { clock, trashLocation, dryRun = false } = options;
  requireDeletable(table, 'expire', options);
  if (!options.allowShortRetention) requireSafeRetention(table, policy);
  const now = clock.now();
  const graceMs = policy.trashMs === undefined ? (policy.graceMs ?? 0) : 0;
  const waits = graceMs <= LONGEST_WAIT_MS;
  const isDue = ({ expiredAt }: Pick<Suspect, 'expiredAt'>): boolean => waits || expiredAt + graceMs <= now;

  const settled = await settleEarlierRuns(table, { dryRun, trashLocation });
  const plan = await table.planExpiry(policy, now);
  const earlier = await loadPending(table);
  const suspects = new Suspects(table, earlier, await restoredSince(table, now - policy.olderThanMs));
  await suspects.spare(() => table.referencedFiles(plan.oldestKept?.id));
  const hasLeftOvers = suspects.files.length > 0;
  if (plan.files.length > 0 || hasLeftOvers) await table.requireSoleHistory?.();
  const unrecorded = (files: readonly ExpiredFile[]): ExpiredFile[] => files.filter((file) => !suspects.has(file));
  const finish = async (head: Table, { oldestKept }: ExpiryPlan, landed: ExpiryPlan) => {
    const [due, waiting] = [suspects.files.filter(isDue), suspects.files.filter((file) => !isDue(file))];
    const outcome = await dispose(head, due, {
      keepMs: policy.trashMs,
      oldestKept: oldestKept?.id,
      trashLocation,
      dryRun,
    });
    return {
      ...report(landed, due, dryRun),
      skips: suspects.skips,
      ...settled,
      ...outcome,
      ...deferral(waiting, graceMs),
    };
  };
  if (policy.trashMs !== undefined)
    requireReachableTrash(table, new Suspects(table, [{ files: plan.files, expiredAt: now }]).files, options);
  if (dryRun) {
    suspects.add(unrecorded(plan.files), now);
    return finish(table, plan, plan);
  }

  if (plan.commit !== undefined || plan.files.length > 0 || hasLeftOvers) await table.prepareChange();
  const own = { location: newPendingLocation(table, now), expiredAt: now, isSaved: false };
  const record = async (files: readonly ExpiredFile[]): Promise<void> => {
    const fresh = unrecorded(files);
    if (fresh.length === 0) return;
    Object.assign(own, { expiredAt: clock.now(), isSaved: true });
    await savePending(table, { location: own.location, expiredAt: own.expiredAt, files: fresh });
  };
  const committed = await commitExpiry(table, plan, (head) => head.planExpiry(policy, now), record, clock);
  if (!committed) {
    await deleteAll(table, own.isSaved ? [own.location] : []);
    const nothing = { ...plan, versions: [], refs: [], upkeep: [], logFiles: [], oldestKept: undefined };
    return { ...report(nothing, [], false), skips: [], ...settled, yielded: 'writers won every race to commit' };
  }

  const { last, landed } = committed;
  let { head } = committed;
  suspects.add(unrecorded(committed.files), own.expiredAt);
  if (suspects.files.some(isDue)) {
    if (waits && graceMs > 0) await clock.sleep(graceMs);
    head = await reloadSameTable(head, 'expire');
    const checked = hasLeftOvers || committed.sawLostReply ? undefined : last.checked;
    await suspects.spare(() => head.referencedFiles(last.oldestKept?.id, checked));
  }
  const result = await finish(head, last, landed);
  const finished = [...earlier, ...(own.isSaved ? [own] : [])].filter(isDue);
  await deleteAll(
    head,
    finished.map(({ location }) => location),
  );
  return result;
}
