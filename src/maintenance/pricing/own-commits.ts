/**
 * A pass compacts before it expires, and each of its commits would push one more version out of `keep-last` than its
 * plan showed. So a pass does not count the maintenance at the head of the history until that has aged like any other
 * version. Only under a retention too short for that does the plan have to foresee the commit.
 */
import { MINUTE } from '../../base/units.js';
import type { ExpiryPolicy } from '../../policy/resolved.js';
import type { Table } from '../../table/table.js';
import type { RewriteTask } from '../compaction/plan.js';
import { expireTable } from '../expiry/expire.js';
import type { DeletionOptions } from '../guards.js';
import type { ExpiryReport } from '../reports.js';
import { addTotals, totalsOf } from '../totals.js';

/** A shorter retention is over before the pass is. */
const outlastsAPass = ({ olderThanMs }: ExpiryPolicy): boolean => olderThanMs >= MINUTE;

async function youngMaintenance(table: Table, since: number): Promise<number> {
  const versions = await table.versions();
  const upToHead = versions.slice(0, versions.findIndex(({ id }) => id === table.version) + 1);
  return (
    upToHead.length - 1 - upToHead.findLastIndex(({ effect, createdAt }) => effect !== 'none' || createdAt < since)
  );
}

/** Expiry as a step of a pass. It drops the same versions whether or not the pass has compacted. */
export async function expireInPass(
  table: Table,
  policy: ExpiryPolicy,
  options: DeletionOptions,
): Promise<ExpiryReport> {
  const own = table.settings.keepLast;
  // A count that is too low for the table must still be refused.
  const isTooLow = own?.explicit === true && policy.keepLast < own.value && !options.allowShortRetention;
  const since = options.clock.now() - policy.olderThanMs;
  const uncounted = outlastsAPass(policy) && !isTooLow ? await youngMaintenance(table, since) : 0;
  return expireTable(table, { ...policy, keepLast: policy.keepLast + uncounted }, options);
}

export interface Foresight {
  readonly report: ExpiryReport;
  readonly caveats: readonly string[];
}

const ONE_COMMIT = 'it takes the rewrite for one commit; a long one makes more, and each moves keep-last on';
const PINNED = 'the files that the rewrite replaces are deleted too, unless what pins history needs them';

/** What `expireInPass` will do once `tasks` are committed. Writes nothing. */
export async function foreseeExpiry(
  table: Table,
  policy: ExpiryPolicy,
  tasks: readonly RewriteTask[],
  options: DeletionOptions,
): Promise<Foresight> {
  const dryRun = { ...options, dryRun: true };
  if (tasks.length === 0 || outlastsAPass(policy) || !options.allowShortRetention) {
    return { report: await expireInPass(table, policy, dryRun), caveats: [] };
  }
  const report = await expireTable(table, { ...policy, keepLast: Math.max(1, policy.keepLast - 1) }, dryRun);
  if (policy.keepLast > 1) return { report, caveats: [ONE_COMMIT] };
  const versions = await table.versions();
  const head = versions.find(({ id }) => id === table.version);
  const isPinned = report.pins.length > 0 || (head?.refs.length ?? 0) > 1;
  if (isPinned || report.deferred) return { report, caveats: [ONE_COMMIT, PINNED] };

  const inputs = tasks.flatMap(({ inputs, summary }) => (summary.strategy === 'fold-deletes' ? [] : inputs));
  const described = await table.metadataOnlyOfHead?.(new Set(inputs.map(({ location }) => location)));
  const files = [...inputs, ...(described ?? [])];
  const hasDeletes = tasks.some((task) => task.inputs.some(({ deletes }) => deletes !== undefined));
  // Where versions are never dropped but only lose their files, every one that holds an input goes with it.
  const firstInputAt = inputs.reduce((first, { addedAt = Infinity }) => Math.min(first, addedAt), Infinity);
  const firstHolder = versions.findIndex(({ createdAt }) => createdAt >= firstInputAt);
  const expiring = new Set([...report.expiredVersions, String(table.version)]);
  return {
    report: {
      ...report,
      expiredVersions: versions
        .filter(({ id }, index) => expiring.has(String(id)) || (firstHolder >= 0 && index >= firstHolder))
        .map(({ id }) => String(id)),
      oldestKeptAt: new Date(options.clock.now()).toISOString(),
      deleted: addTotals([report.deleted, totalsOf(files)]),
      paths: [...report.paths, ...files.map(({ location }) => location)].sort(),
    },
    caveats: [ONE_COMMIT, ...(hasDeletes ? ['the delete files that the rewrite applies are deleted too'] : [])],
  };
}
