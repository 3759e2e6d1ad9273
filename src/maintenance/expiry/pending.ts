import { mapConcurrently } from '../../base/concurrency.js';
import { NotFoundError } from '../../base/errors.js';
import type { ExpiredFile, Table } from '../../table/table.js';
import { newRunId, readRecord, workLocation, writeRecord } from '../records.js';

/**
 * Written before an expiry commits: afterwards the metadata no longer names these files, so only this lets a later run
 * finish after a grace or a crash. It is a list of suspects, never a licence: each is checked against the table first.
 */
interface PendingDeletion {
  readonly tableUuid: string;
  /** When their grace began. */
  readonly expiredAt: number;
  readonly files: readonly ExpiredFile[];
}

export interface StoredDeletion extends Omit<PendingDeletion, 'tableUuid'> {
  readonly location: string;
}

const FOLDER = 'expiry';

export const newPendingLocation = (table: Table, now: number): string =>
  workLocation(table, FOLDER, `${newRunId(now)}.json`);

export const savePending = (table: Table, { location, ...deletion }: StoredDeletion): Promise<void> =>
  writeRecord(table, location, 'pending-deletion', { tableUuid: table.uuid, ...deletion } satisfies PendingDeletion);

export async function loadPending(table: Table): Promise<StoredDeletion[]> {
  const { objects } = await table.storage.listFolder(workLocation(table, FOLDER));
  const records = objects.filter(({ location }) => location.endsWith('.json'));
  return mapConcurrently(records, 4, async ({ location }) => {
    const nothing = { location, expiredAt: 0, files: [] };
    try {
      const { tableUuid, ...deletion } = await readRecord<PendingDeletion>(table, location, 'pending-deletion');
      return tableUuid === table.uuid ? { ...nothing, ...deletion } : nothing;
    } catch (error) {
      if (error instanceof NotFoundError) return nothing; // Another process has just finished it.
      throw error;
    }
  });
}
