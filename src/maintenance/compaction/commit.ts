import { createHash } from 'node:crypto';
import type { Clock } from '../../base/clock.js';
import { mapConcurrently } from '../../base/concurrency.js';
import { HOUR } from '../../base/units.js';
import type { RewrittenGroup, Table } from '../../table/table.js';
import { Attempts } from '../attempts.js';
import { requireSupported } from '../guards.js';
import type { GroupResult } from '../reports.js';
import { totalsOf } from '../totals.js';
import type { RewriteRecord } from './execute.js';
import { groupResult } from './results.js';

/** Half the shortest safe orphan age, so that no cleanup can be taking outputs while they are committed. */
const OLDEST_COMMITTABLE_MS = 12 * HOUR;
const STATS_AT_ONCE = 32;

const committed = (record: RewriteRecord, version: bigint | undefined): GroupResult => ({
  ...groupResult(record.task.summary, 'committed'),
  version: version?.toString(),
  outputs: totalsOf(record.outputs),
  rows: record.proof.rowCount,
});

const yielded = (record: RewriteRecord, reason: string): GroupResult => ({
  ...groupResult(record.task.summary, 'yielded'),
  reason,
});

const toGroup = ({ task, outputs }: RewriteRecord): RewrittenGroup => ({ ...task, outputs });

/** Follows from the records alone, so that a rerun after a crash knows which commit to look for. */
function commitIdOf(records: readonly RewriteRecord[]): string {
  const names = records.flatMap(({ task, outputs }) => [task.id, ...outputs.map(({ location }) => location)]);
  return createHash('sha256').update(names.sort().join('\n')).digest('hex').slice(0, 32);
}

async function missingOutput(table: Table, { outputs }: RewriteRecord): Promise<string | undefined> {
  for (const { location, sizeBytes } of outputs) {
    if ((await table.storage.stat(location))?.sizeBytes !== sizeBytes) return `its output ${location} is gone`;
  }
  return undefined;
}

/** The results of one batch, as they become known. */
class Batch {
  readonly #results = new Map<RewriteRecord, GroupResult>();

  constructor(private readonly records: readonly RewriteRecord[]) {}

  get open(): RewriteRecord[] {
    return this.records.filter((record) => !this.#results.has(record));
  }

  /** Settles the open records for which `reasonOf` has a reason. */
  giveUp(reasonOf: (record: RewriteRecord) => string | undefined): void {
    for (const record of this.open) {
      const reason = reasonOf(record);
      if (reason !== undefined) this.#results.set(record, yielded(record, reason));
    }
  }

  commit(version: bigint | undefined): void {
    for (const record of this.open) this.#results.set(record, committed(record, version));
  }

  /** A group whose outputs are live was committed by an earlier attempt, whatever this one made of it. */
  async results(head: Table, landed?: bigint): Promise<GroupResult[]> {
    const givenUp = this.records.filter((record) => this.#results.get(record)?.status === 'yielded');
    const byOutput = new Map(givenUp.flatMap((record) => record.outputs.map(({ location }) => [location, record])));
    if (byOutput.size > 0) {
      for await (const { location } of head.files()) {
        const record = byOutput.get(location);
        if (record) this.#results.set(record, committed(record, landed));
      }
    }
    return this.records.flatMap((record) => this.#results.get(record) ?? []);
  }
}

/**
 * Commits verified groups in one atomic swap, and returns a result for each, in order. Every attempt starts from a fresh
 * load, where the format checks each group against what writers did meanwhile; a lost race costs no rewrite. Outputs
 * are never deleted here, whatever happens: another process may hold the same records, or a lost request may still
 * land. Calling it again with the same records is harmless.
 */
export async function commitRewrites(
  table: Table,
  records: readonly RewriteRecord[],
  clock: Clock,
): Promise<GroupResult[]> {
  const [first] = records;
  if (first === undefined) return [];
  const commitId = commitIdOf(records);
  const batch = new Batch(records);
  const missing = await mapConcurrently(records, STATS_AT_ONCE, (record) => missingOutput(table, record));
  batch.giveUp((record) => missing[records.indexOf(record)]);

  const attempts = new Attempts(table, clock);
  for (let head = await table.reload(); ; head = await head.reload()) {
    batch.giveUp(({ task }) => (task.tableUuid === head.uuid ? undefined : 'the table was dropped and created again'));
    if (batch.open.length === 0) return batch.results(head);

    const landed = await head.findCommit(commitId, first.task.baseVersion);
    if (landed !== undefined) {
      batch.giveUp(() => 'a writer replaced its files');
      return batch.results(head, landed);
    }

    requireSupported(head, 'rewrite');
    const tooOld = clock.now() - OLDEST_COMMITTABLE_MS;
    batch.giveUp(({ uploadedAt }) =>
      uploadedAt < tooOld ? 'its outputs waited over 12 hours for a commit' : undefined,
    );
    if (batch.open.length === 0) return batch.results(head);

    const { outcome, abandoned } = await head.commitRewrite(commitId, batch.open.map(toGroup));
    const reasons = new Map(abandoned.map(({ id, reason }) => [id, reason]));
    batch.giveUp(({ task }) => reasons.get(task.id));
    if (outcome?.kind === 'committed') batch.commit(outcome.version);
    else if (outcome !== undefined && (await attempts.again(outcome))) continue;
    batch.giveUp(() => 'writers won every race to commit');
    return batch.results(head);
  }
}
