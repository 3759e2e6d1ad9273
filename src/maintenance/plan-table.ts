import type { Clock } from '../base/clock.js';
import { messageOf, RefusalError } from '../base/errors.js';
import type { ResolvedPolicy } from '../policy/resolved.js';
import type { Table } from '../table/table.js';
import { planCompaction } from './compaction/plan.js';
import { compactionReport } from './compaction/results.js';
import { expireTable } from './expiry/expire.js';
import { cleanOrphans } from './orphans/clean.js';
import type { SectionResult, TableReport } from './reports.js';

export const sectionFailure = (error: unknown): SectionResult<never> => ({
  status: error instanceof RefusalError ? 'refused' : 'failed',
  reason: messageOf(error),
});

/** Runs one section of a pass, so that its failure does not stop the others. */
export const runSection = <Report>(run: () => Promise<Report>): Promise<SectionResult<Report>> =>
  run().then((report) => ({ status: 'ok', report }), sectionFailure);

/** What a pass would do now, through the same code that does it. Writes nothing. */
export async function planTable(table: Table, policy: ResolvedPolicy, clock: Clock): Promise<TableReport> {
  const { rewrite, expiry, orphans } = policy;
  const options = { ...policy, clock, dryRun: true };
  return {
    table: table.name,
    compaction:
      rewrite &&
      (await runSection(async () => {
        const { preview } = await planCompaction(table, rewrite, clock.now());
        return compactionReport(preview, [], true);
      })),
    expiry: expiry && (await runSection(() => expireTable(table, expiry, options))),
    orphans: orphans && (await runSection(() => cleanOrphans(table, orphans, options))),
  };
}
