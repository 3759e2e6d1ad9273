import { getOrCreate } from '../../base/collections.js';
import { formatDuration } from '../../base/units.js';
import type { RewritePolicy } from '../../policy/resolved.js';
import type { RowOrder } from '../../table/engine.js';
import type { DataFile } from '../../table/files.js';
import type { Table } from '../../table/table.js';
import { orderTag, resolveOrder } from '../clustering/order.js';
import { fileFilter } from '../filter/file-filter.js';
import { requireSupported } from '../guards.js';
import { newRunId } from '../records.js';
import type { CompactionPreview, PlannedGroup } from '../reports.js';
import { NO_FILES, plusFile, SkipTally, totalsOf } from '../totals.js';
import { groupLimit, splitIntoGroups } from './groups.js';
import { isCandidate, judgePartition, type SelectionRules } from './selection.js';

/** What a command may ask for on top of a policy. */
export interface CompactionRequest extends RewritePolicy {
  readonly where?: string;
  readonly purge?: boolean;
  readonly all?: boolean;
}

/** One file group, with all that a worker needs to rewrite it. */
export interface RewriteTask {
  readonly id: string;
  readonly runId: string;
  readonly tableUuid: string;
  readonly baseVersion: bigint;
  readonly layoutId: string;
  readonly order: RowOrder | undefined;
  readonly targetBytes: number;
  readonly inputs: readonly DataFile[];
  readonly summary: PlannedGroup;
}

export interface CompactionPlan {
  readonly preview: CompactionPreview;
  readonly tasks: readonly RewriteTask[];
  /** When the first file that is still settling will have settled. */
  readonly settlesAt: number | undefined;
}

/** Sorts a table's files, one at a time, into candidates and skips. Only candidates are kept in memory. */
export class CompactionPlanner {
  readonly #order: RowOrder | undefined;
  readonly #rules: SelectionRules;
  readonly #selects: (file: DataFile) => boolean;
  readonly #candidates = new Map<string, DataFile[]>();
  readonly #skips = new SkipTally();
  #before = NO_FILES;
  #settlesAt: number | undefined;

  constructor(
    private readonly table: Table,
    private readonly request: CompactionRequest,
    private readonly now: number,
  ) {
    this.#order = resolveOrder(table, request.clustering);
    this.#rules = { ...request, orderTag: this.#order && orderTag(this.#order) };
    this.#selects = request.where === undefined ? () => true : fileFilter(table, request.where);
  }

  add(file: DataFile): void {
    this.#before = plusFile(this.#before, file);
    if (!isCandidate(file, this.#rules) || !this.#selects(file)) return;
    const { settleMs } = this.request;
    const settlesAt = (file.addedAt ?? -Infinity) + settleMs;
    if (file.obstacle !== undefined) this.#skips.add(file.obstacle, file);
    else if (settleMs > 0 && settlesAt > this.now) {
      this.#skips.add(`added less than ${formatDuration(settleMs)} ago (settle)`, file);
      this.#settlesAt = Math.min(settlesAt, this.#settlesAt ?? Infinity);
    } else getOrCreate(this.#candidates, file.partition.key, () => []).push(file);
  }

  /** The groups worth rewriting, with the most files first, and everything that was skipped. Call it once. */
  finish(): { preview: CompactionPreview; groups: [DataFile[], PlannedGroup][] } {
    const groups: [DataFile[], PlannedGroup][] = [];
    const strategy = this.#order?.kind ?? 'bin-pack';
    for (const candidates of this.#candidates.values()) {
      const verdict = judgePartition(candidates, this.#rules);
      if (verdict.kind === 'skip') for (const file of candidates) this.#skips.add(verdict.reason, file);
      if (verdict.kind !== 'rewrite') continue;
      const partition = candidates[0]?.partition.label ?? '';
      for (const inputs of splitIntoGroups(candidates, groupLimit(this.request, this.#order !== undefined))) {
        groups.push([inputs, { partition, strategy, reason: verdict.reason, ...totalsOf(inputs) }]);
      }
    }
    groups.sort(([a], [b]) => b.length - a.length);
    const preview = { before: this.#before, groups: groups.map(([, summary]) => summary), skips: this.#skips.list() };
    return { preview, groups };
  }

  get order(): RowOrder | undefined {
    return this.#order;
  }

  get settlesAt(): number | undefined {
    return this.#settlesAt;
  }
}

/** Reads metadata only, and writes nothing. Throws `RefusalError` for a table that cannot be rewritten. */
export async function planCompaction(table: Table, request: CompactionRequest, now: number): Promise<CompactionPlan> {
  requireSupported(table, 'rewrite');
  const planner = new CompactionPlanner(table, request, now);
  for await (const file of table.files()) planner.add(file);
  const { preview, groups } = planner.finish();
  const { order, settlesAt } = planner;
  const baseVersion = table.version;
  if (baseVersion === undefined || groups.length === 0) return { preview, tasks: [], settlesAt };

  const runId = newRunId(now);
  const { targetBytes } = request;
  const shared = { runId, tableUuid: table.uuid, baseVersion, layoutId: table.rewriteLayout().id, order, targetBytes };
  const tasks = groups.map(([inputs, summary], index) => ({ ...shared, id: `${runId}-${index}`, inputs, summary }));
  return { preview, tasks, settlesAt };
}
