import type { ExpiredFile, Table } from '../../table/table.js';
import { deleteAudited } from '../audit/log.js';
import { moveToTrash, type TrashPlace } from '../orphans/ledger.js';
import { settleExpiredTrash } from '../orphans/trash.js';
import type { ExpiryOutcome } from './report.js';

interface Run extends TrashPlace {
  readonly dryRun: boolean;
}

interface Disposal extends Run {
  /** How long the trash keeps the files. Undefined deletes them. */
  readonly keepMs: number | undefined;
  readonly oldestKept: bigint | undefined;
}

/** Purges what earlier expiries trashed and has had its time, and brings back what the table needs after all. */
export async function settleEarlierRuns(table: Table, run: Run): Promise<ExpiryOutcome> {
  const { purged, restored } = await settleExpiredTrash(table, run);
  return { ...(purged.files > 0 && { purged }), ...(restored.length > 0 && { restored }) };
}

export async function dispose(
  table: Table,
  files: readonly ExpiredFile[],
  { dryRun, ...terms }: Disposal,
): Promise<ExpiryOutcome> {
  if (files.length === 0) return {};
  if (terms.keepMs === undefined) {
    if (!dryRun) await deleteAudited(table, files, 'expiry');
    return {};
  }
  if (dryRun) return { trashed: true };
  const now = await table.storage.now(table.location);
  const plain = files.map(({ location, sizeBytes }) => ({ location, sizeBytes }));
  const { id } = await moveToTrash(table, plain, now, { cause: 'expiry', ...terms });
  return { trashed: true, trashRun: id };
}
