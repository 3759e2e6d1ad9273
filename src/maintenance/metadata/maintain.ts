import type { Clock } from '../../base/clock.js';
import { chunk } from '../../base/collections.js';
import { type ExpiredFile, type MetadataUpkeep, UPKEEP_TASKS, type UpkeepTask } from '../../table/pruning.js';
import type { Table } from '../../table/table.js';
import { Attempts } from '../attempts.js';
import { audit } from '../audit/log.js';
import { type DeletionOptions, reloadSameTable, requireSafeAge } from '../guards.js';
import { deleteAll } from '../records.js';
import { totalsOf } from '../totals.js';
import type { MetadataReport } from './report.js';

/** Batches go in order and stop at a failure, so what is left of a numbered series is its newer end. */
const DELETES_AT_ONCE = 100;

interface TaskResult {
  readonly description: string;
  readonly landed: boolean;
}

/** Every attempt is planned on the newest version. After a lost reply, a task with nothing left to do has landed. */
async function runTask(
  table: Table,
  task: UpkeepTask,
  upkeep: MetadataUpkeep,
  { clock, dryRun }: { readonly clock: Clock; readonly dryRun?: boolean },
): Promise<TaskResult | undefined> {
  const attempts = new Attempts(table, clock);
  let unconfirmed: TaskResult | undefined;
  for (let head = table; ; head = await reloadSameTable(head)) {
    const step = await head.planUpkeep(task, upkeep, clock.now());
    if (!step) return unconfirmed;
    const done = { description: step.description, landed: true };
    if (dryRun) return done;
    if (head === table) await table.prepareChange();
    const outcome = await step.commit();
    if (outcome.kind === 'committed') return done;
    if (outcome.kind === 'unknown') unconfirmed = done;
    if (!(await attempts.again(outcome))) return { ...done, landed: false };
  }
}

async function removeInOrder(table: Table, files: readonly ExpiredFile[]): Promise<void> {
  if (files.length === 0) return;
  await table.prepareChange();
  await audit(table, { action: 'delete', cause: 'metadata' }, files);
  for (const batch of chunk(files, DELETES_AT_ONCE)) {
    await deleteAll(
      table,
      batch.map(({ location }) => location),
    );
  }
}

/** Keeps the files that describe a table few and tidy. It changes no row, and under a hold it deletes no file. */
export async function maintainMetadata(
  table: Table,
  upkeep: MetadataUpkeep,
  options: DeletionOptions,
): Promise<MetadataReport> {
  const { dryRun = false } = options;
  const { olderThanMs } = upkeep;
  if (olderThanMs !== undefined && !options.allowShortRetention) {
    requireSafeAge(table, 'metadata.older-than', olderThanMs);
  }
  const notes: string[] = [];
  let stale =
    olderThanMs === undefined
      ? []
      : await table.staleMetadataFiles((await table.storage.now(table.location)) - olderThanMs);
  const obstacle = options.hold ? 'the table is on hold' : table.refusal('remove-orphans');
  if (obstacle !== undefined && stale.length > 0) {
    notes.push(`old metadata files stay, since ${obstacle}`);
    stale = [];
  }
  if (!dryRun) await removeInOrder(table, stale);

  const steps: string[] = [];
  let head = table;
  for (const task of UPKEEP_TASKS) {
    const result = await runTask(head, task, options.hold ? { ...upkeep, dropUnused: false } : upkeep, options);
    if (!result) continue;
    if (result.landed) steps.push(result.description);
    else notes.push(`writers won every race to ${result.description}`);
    if (!dryRun) head = await reloadSameTable(head);
  }
  return { dryRun, steps, deleted: totalsOf(stale), paths: stale.map(({ location }) => location).sort(), notes };
}
