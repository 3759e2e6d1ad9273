import { mapConcurrently } from '../../base/concurrency.js';
import { NotFoundError } from '../../base/errors.js';
import type { ExpiredFile, Table } from '../../table/table.js';
import { newRunId, readRecord, workLocation, writeRecord } from '../records.js';

/**
 * Written before an expiry commits: afterwards the metadata no longer names these files, so only this lets the next run
 * finish after a crash. It is a list of suspects, never a licence: each is checked against the table before it goes.
 */
interface PendingDeletion {
  readonly tableUuid: string;
  readonly files: readonly ExpiredFile[];
}

export interface StoredDeletion {
  readonly location: string;
  readonly files: readonly ExpiredFile[];
}

const FOLDER = 'expiry';

export async function savePending(table: Table, files: readonly ExpiredFile[], now: number): Promise<StoredDeletion> {
  const location = workLocation(table, FOLDER, `${newRunId(now)}.json`);
  await writeRecord(table, location, 'pending-deletion', { tableUuid: table.uuid, files } satisfies PendingDeletion);
  return { location, files };
}

export async function loadPending(table: Table): Promise<StoredDeletion[]> {
  const { objects } = await table.storage.listFolder(workLocation(table, FOLDER));
  const records = objects.filter(({ location }) => location.endsWith('.json'));
  return mapConcurrently(records, 4, async ({ location }) => {
    try {
      const { tableUuid, files } = await readRecord<PendingDeletion>(table, location, 'pending-deletion');
      return { location, files: tableUuid === table.uuid ? files : [] };
    } catch (error) {
      if (error instanceof NotFoundError) return { location, files: [] }; // Another process has just finished it.
      throw error;
    }
  });
}
