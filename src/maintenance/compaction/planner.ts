import { getOrCreate } from '../../base/collections.js';
import { formatDuration } from '../../base/units.js';
import type { RewritePolicy } from '../../policy/resolved.js';
import type { RowOrder } from '../../table/engine.js';
import type { DataFile } from '../../table/files.js';
import type { PartitionActivity, Table } from '../../table/table.js';
import { orderTag, resolveOrder } from '../clustering/order.js';
import { fileFilter } from '../filter/file-filter.js';
import type { CompactionPreview, PlannedGroup } from '../reports.js';
import { NO_FILES, plusFile, SkipTally, totalsOf } from '../totals.js';
import { judgeDeletes } from './cheap-tier.js';
import { originOf } from './file-names.js';
import { groupLimit, splitIntoGroups } from './groups.js';
import { erasedSince, isCandidate, judgePartition, mustErase, type SelectionRules, type Verdict } from './selection.js';
import { restraintFor } from './yielding.js';

/** What a command or the scheduler may ask for on top of a policy. */
export interface CompactionRequest extends RewritePolicy {
  readonly where?: string;
  readonly purge?: boolean;
  readonly all?: boolean;
  /** While it is closed, only deletes are folded. Left out where there is no window, or it is being ignored. */
  readonly window?: { readonly openedAt: number } | 'closed';
}

export interface Group {
  readonly inputs: readonly DataFile[];
  readonly summary: PlannedGroup;
}

export interface Grouping {
  readonly preview: CompactionPreview;
  readonly groups: readonly Group[];
  /** When time alone will next have changed this plan: a file has settled, or a busy partition may have gone quiet. */
  readonly settlesAt: number | undefined;
}

interface PartitionFiles {
  rows: number;
  /** Those that may be worth some work. */
  readonly files: DataFile[];
}

/** Half of the deadline, which leaves the other half for schedules, retries and expiry. */
const erasureWaitMs = ({ purgeDeletesWithinMs }: CompactionRequest): number | undefined =>
  purgeDeletesWithinMs === undefined ? undefined : purgeDeletesWithinMs / 2;

function rulesOf(request: CompactionRequest, order: RowOrder | undefined, now: number): SelectionRules {
  const waitMs = erasureWaitMs(request);
  return {
    ...request,
    orderTag: order && orderTag(order),
    eraseBefore: request.purge ? Infinity : waitMs === undefined ? undefined : now - waitMs,
    windowOpenedAt: request.window === 'closed' ? undefined : request.window?.openedAt,
    repartition: request.partitionSpec === 'current',
  };
}

/** Sorts a table's files, one at a time, into groups and skips. Only files that may be worth work stay in memory. */
export class CompactionPlanner {
  readonly order: RowOrder | undefined;
  readonly #rules: SelectionRules;
  readonly #selects: (file: DataFile) => boolean;
  readonly #partitions = new Map<string, PartitionFiles>();
  readonly #skips = new SkipTally();
  #before = NO_FILES;
  #settlesAt: number | undefined;

  constructor(
    private readonly table: Table,
    private readonly request: CompactionRequest,
    private readonly now: number,
  ) {
    this.order = resolveOrder(table, request.clustering);
    this.#rules = rulesOf(request, this.order, now);
    this.#selects = request.where === undefined ? () => true : fileFilter(table, request.where);
  }

  add(file: DataFile): void {
    this.#before = plusFile(this.#before, file);
    const partition = getOrCreate(this.#partitions, file.partition.key, () => ({ rows: 0, files: [] }));
    partition.rows += file.rowCount ?? 0;
    const mayBeWorthWork = file.deletes !== undefined || isCandidate(file, this.#rules, Infinity);
    if (mayBeWorthWork && this.#selects(file)) partition.files.push(file);
    const dueAt = (erasedSince(file) ?? NaN) + (erasureWaitMs(this.request) ?? NaN);
    if (dueAt > this.now) this.#lookAgainAt(dueAt);
  }

  /** Call it once. Rewrites come first, with the most files first; folds come last, to share a commit. */
  finish(activity: ReadonlyMap<string, PartitionActivity> = new Map()): Grouping {
    const rewrites: Group[] = [];
    const burdened: DataFile[][] = [];
    for (const [key, partition] of this.#partitions) {
      const groups = this.#rewrites(partition, activity.get(key));
      const rewritten = new Set(groups.flatMap(({ inputs }) => inputs));
      rewrites.push(...groups);
      burdened.push(partition.files.filter((file) => file.deletes !== undefined && !rewritten.has(file)));
    }
    const groups = [...rewrites.sort((a, b) => b.inputs.length - a.inputs.length), ...this.#folds(burdened)];
    const preview = { before: this.#before, groups: groups.map(({ summary }) => summary), skips: this.#skips.list() };
    return { preview, groups, settlesAt: this.#settlesAt };
  }

  #rewrites({ files, rows }: PartitionFiles, activity: PartitionActivity | undefined): Group[] {
    const { settleMs, window } = this.request;
    const candidates = files.filter((file) => isCandidate(file, this.#rules, rows) && this.#isReady(file));
    const restraint = restraintFor(activity, this.now, settleMs);
    let verdict = judgePartition(candidates, this.#rules, rows, restraint);
    if (verdict.kind === 'rewrite' && window === 'closed') verdict = { kind: 'skip', reason: 'the window is closed' };
    if (verdict.kind === 'skip' && restraint) this.#lookAgainAt(this.now + settleMs);
    const split = (all: readonly DataFile[]) =>
      splitIntoGroups(all, groupLimit(this.request, this.order !== undefined));
    return this.#follow(verdict, candidates, this.order?.kind ?? 'bin-pack', split);
  }

  #folds(partitions: readonly (readonly DataFile[])[]): Group[] {
    if (this.table.deleteFiles === undefined) return [];
    return judgeDeletes(partitions, this.request).flatMap(({ files, verdict }) =>
      this.#follow(verdict, files, 'fold-deletes', (all) => [all]),
    );
  }

  #follow(
    verdict: Verdict,
    files: readonly DataFile[],
    strategy: PlannedGroup['strategy'],
    split: (files: readonly DataFile[]) => (readonly DataFile[])[],
  ): Group[] {
    if (verdict.kind === 'skip') for (const file of files) this.#skips.add(verdict.reason, file);
    if (verdict.kind !== 'rewrite') return [];
    const partition = files[0]?.partition.label ?? '';
    return split(files).map((inputs) => ({
      inputs,
      summary: { partition, strategy, reason: verdict.reason, ...totalsOf(inputs) },
    }));
  }

  /** Counts a file that is not as a skip. */
  #isReady(file: DataFile): boolean {
    const { settleMs } = this.request;
    // Settling is for writers, who often come back to fresh rows. Those in our own outputs have settled already.
    const settlesAt = originOf(file.location) ? -Infinity : (file.addedAt ?? -Infinity) + settleMs;
    if (file.obstacle !== undefined) this.#skips.add(file.obstacle, file);
    else if (settleMs > 0 && settlesAt > this.now && !mustErase(file, this.#rules)) {
      this.#skips.add(`added less than ${formatDuration(settleMs)} ago (settle)`, file);
      this.#lookAgainAt(settlesAt);
    } else return true;
    return false;
  }

  #lookAgainAt(time: number): void {
    this.#settlesAt = Math.min(time, this.#settlesAt ?? Infinity);
  }
}
