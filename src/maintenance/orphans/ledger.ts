import { collect, mapConcurrently } from '../../base/concurrency.js';
import { NotFoundError } from '../../base/errors.js';
import { baseName, joinLocation } from '../../storage/location.js';
import type { StoredObject } from '../../storage/storage.js';
import type { Table } from '../../table/table.js';
import { deleteAll, newRunId, readRecord, workLocation, writeRecord } from '../records.js';

/**
 * The trash is `_dredge/trash/<run>/`: a ledger, written first, and under `files/` each file at its old path. The
 * ledger says when and what was meant; what the trash holds is whatever is under `files/`, so a crash misleads nobody.
 */
interface Ledger {
  readonly tableUuid: string;
  readonly trashedAt: number;
  readonly files: readonly { readonly path: string; readonly sizeBytes: number; readonly modifiedAt?: number }[];
}

export interface TrashedFile {
  readonly origin: string;
  readonly location: string;
  readonly sizeBytes: number;
}

export interface TrashedRun {
  readonly id: string;
  readonly trashedAt: number;
  readonly files: readonly TrashedFile[];
}

export const MOVES_AT_ONCE = 32;

const runLocation = (table: Table, run: string, ...names: string[]): string =>
  workLocation(table, 'trash', run, ...names);
const ledgerLocation = (table: Table, run: string): string => runLocation(table, run, 'ledger.json');

/** Listed locations begin with the folder exactly as it was spelled. */
const pathBelow = (folder: string, location: string): string => location.slice(joinLocation(folder, '').length);

export async function moveToTrash(table: Table, objects: readonly StoredObject[], now: number): Promise<TrashedRun> {
  const id = newRunId(now);
  const entries = objects.map(({ location, ...facts }) => ({ path: pathBelow(table.location, location), ...facts }));
  const ledger: Ledger = { tableUuid: table.uuid, trashedAt: now, files: entries };
  await writeRecord(table, ledgerLocation(table, id), 'trash-ledger', ledger);
  const moved = await mapConcurrently(entries, MOVES_AT_ONCE, async ({ path, sizeBytes }) => {
    const file = {
      origin: joinLocation(table.location, path),
      location: runLocation(table, id, 'files', path),
      sizeBytes,
    };
    try {
      return (await table.storage.move(file.origin, file.location)) === 'moved' ? [file] : [];
    } catch (error) {
      if (error instanceof NotFoundError) return []; // Its writer, or another cleanup, took it first.
      throw error;
    }
  });
  return { id, trashedAt: now, files: moved.flat() };
}

async function readRun(table: Table, id: string): Promise<TrashedRun[]> {
  const folder = runLocation(table, id, 'files');
  const objects = await collect(table.storage.list(folder));
  const files = objects.map(({ location, sizeBytes }) => ({
    origin: joinLocation(table.location, pathBelow(folder, location)),
    location,
    sizeBytes,
  }));
  try {
    const { trashedAt } = await readRecord<Ledger>(table, ledgerLocation(table, id), 'trash-ledger');
    return [{ id, trashedAt, files }];
  } catch (error) {
    if (!(error instanceof NotFoundError)) throw error;
    // Files whose ledger is lost can still be restored, and never grow old enough to be purged unasked.
    return files.length === 0 ? [] : [{ id, trashedAt: await table.storage.now(folder), files }];
  }
}

/** Oldest first. */
export async function readTrash(table: Table): Promise<TrashedRun[]> {
  const { folders } = await table.storage.listFolder(workLocation(table, 'trash'));
  return (await mapConcurrently(folders.map(baseName).sort(), 8, (id) => readRun(table, id))).flat();
}

export const forgetRun = (table: Table, run: TrashedRun): Promise<void> =>
  deleteAll(table, [ledgerLocation(table, run.id)]);
