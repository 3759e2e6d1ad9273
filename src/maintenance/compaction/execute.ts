import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Clock } from '../../base/clock.js';
import { mapConcurrently } from '../../base/concurrency.js';
import type { Engine, LocalOutput, Measurement, RowSchema, RowSet, RowSource } from '../../table/engine.js';
import type { DataFile, WrittenFile } from '../../table/files.js';
import type { Field } from '../../table/schema.js';
import type { Table } from '../../table/table.js';
import { orderTag } from '../clustering/order.js';
import { refuse, requireSupported } from '../guards.js';
import { fileNamer } from './file-names.js';
import type { RewriteTask } from './plan.js';
import { StaleTaskError } from './results.js';
import { type Proof, verifyRewrite } from './verify.js';

const DOWNLOADS_AT_ONCE = 48;
const UPLOADS_AT_ONCE = 4;
/** Of a task's time, roughly, for progress. */
const WRITE_SHARE = 0.8;

export interface ExecuteOptions {
  readonly engine: Engine;
  readonly clock: Clock;
  /** Each task makes, and removes, a folder of its own in here. */
  readonly scratchFolder: string;
  /** Called with the share done, from 0 to 1. */
  readonly onProgress?: (done: number) => void;
}

/** A verified rewrite whose outputs are in the store, and not yet in the table. */
export interface RewriteRecord {
  readonly task: RewriteTask;
  readonly outputs: readonly WrittenFile[];
  readonly proof: Proof;
  /** From this time on, its outputs age as orphans do. */
  readonly uploadedAt: number;
}

type MeasuredOutput = LocalOutput & Measurement;

async function fetchSource(table: Table, file: DataFile, downloadTo: string): Promise<RowSource> {
  const { location, sizeBytes } = file;
  const inPlace = table.storage.localPath(location);
  if (inPlace === undefined) await table.storage.download(location, downloadTo, sizeBytes);
  return { path: inPlace ?? downloadTo, location, ...(await table.rowAdjustments(file)) };
}

async function withRows<T>(opening: Promise<RowSet>, use: (rows: RowSet) => Promise<T>): Promise<T> {
  const rows = await opening;
  try {
    return await use(rows);
  } finally {
    await rows.close();
  }
}

async function readBack(
  engine: Engine,
  output: LocalOutput,
  schema: RowSchema,
  folder: string,
): Promise<MeasuredOutput> {
  const opening = engine.open(
    [{ path: output.path, location: output.path }],
    schema,
    await mkdtemp(join(folder, 'check-')),
  );
  return { ...output, ...(await withRows(opening, (rows) => rows.measure())) };
}

/** Outputs are found as readers will find them: by the names and ids that they were given. */
function asWritten(schema: RowSchema): RowSchema {
  const restate = (field: Field): Field => {
    const { type } = field;
    const written = { ...field, aliases: [field.storedName], initialDefault: undefined };
    if (type.kind === 'struct') return { ...written, type: { ...type, fields: type.fields.map(restate) } };
    if (type.kind === 'list') return { ...written, type: { ...type, element: restate(type.element) } };
    if (type.kind === 'map')
      return { ...written, type: { ...type, key: restate(type.key), value: restate(type.value) } };
    return written;
  };
  return { ...schema, fields: schema.fields.map(restate) };
}

async function rewriteAndVerify(
  table: Table,
  task: RewriteTask,
  folder: string,
  { engine, onProgress }: ExecuteOptions,
): Promise<{ outputs: MeasuredOutput[]; proof: Proof }> {
  const { schema, parquet } = table.rewriteLayout();
  const sources = await mapConcurrently(task.inputs, DOWNLOADS_AT_ONCE, (file, index) =>
    fetchSource(table, file, join(folder, `input-${index}.parquet`)),
  );
  const { written, read, storedRowCounts } = await withRows(engine.open(sources, schema, folder), async (rows) => ({
    written: await rows.write({
      ...parquet,
      order: task.order,
      targetBytes: task.targetBytes,
      onProgress: onProgress && ((done) => onProgress(done * WRITE_SHARE)),
    }),
    read: await rows.fingerprint(),
    storedRowCounts: rows.storedRowCounts,
  }));
  const outputs = await mapConcurrently(written, 2, (output) => readBack(engine, output, asWritten(schema), folder));
  const facts = task.inputs.map((file, index) => ({
    location: file.location,
    recordedRows: file.rowCount,
    recordedStats: table.recordedStats(file),
    storedRows: storedRowCounts[index] ?? 0,
    deletedRows: sources[index]?.deletedPositions?.length ?? 0,
  }));
  return { outputs, proof: verifyRewrite(schema.fields, facts, read, outputs) };
}

function upload(table: Table, task: RewriteTask, outputs: readonly MeasuredOutput[]): Promise<WrittenFile[]> {
  const nameOf = fileNamer({ ...task, orderTag: task.order && orderTag(task.order) });
  const sibling = task.inputs[0] as DataFile;
  return mapConcurrently(outputs, UPLOADS_AT_ONCE, async ({ path, hashSum, ...file }, index) => {
    const location = table.newFileLocation(sibling, nameOf(index));
    await table.storage.upload(path, location);
    return { ...file, location };
  });
}

/**
 * Rewrites one group under fresh names, and uploads it only once it is verified. It touches nothing that exists, so it
 * can be killed or run twice. `groupFailure` turns what it throws into a result.
 */
export async function executeRewrite(table: Table, task: RewriteTask, options: ExecuteOptions): Promise<RewriteRecord> {
  if (table.uuid !== task.tableUuid) throw new StaleTaskError('the table was dropped and created again');
  requireSupported(table, 'rewrite');
  if (table.rewriteLayout().id !== task.layoutId) throw new StaleTaskError('the schema changed after planning');
  if ((await table.deleteFiles?.equalityDeletes(task.inputs))?.length) throw refuse(table, 'equality deletes apply');
  if (task.summary.strategy === 'fold-deletes') throw refuse(table, 'delete files cannot be folded');
  await table.prepareChange();

  await mkdir(options.scratchFolder, { recursive: true });
  const folder = await mkdtemp(join(options.scratchFolder, 'group-'));
  try {
    const { outputs, proof } = await rewriteAndVerify(table, task, folder, options);
    const uploadedAt = options.clock.now();
    const record = { task, outputs: await upload(table, task, outputs), proof, uploadedAt };
    options.onProgress?.(1);
    return record;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
