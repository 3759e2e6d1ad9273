import { RefusalError } from '../base/errors.js';
import { joinLocation, parseLocation } from '../storage/location.js';
import type { Storage } from '../storage/storage.js';
import type { Writers } from './catalog.js';
import { WORK_FOLDER } from './table.js';

const UNDECLARED = [
  'this table is on an object store with no catalog to order its commits, so another writer could overwrite ours, and',
  'the table cannot tell us whether its writers would. Say how they commit, with `writers` in the catalog or --writers:',
  '`conditional-put` if all of them use If-None-Match (delta-rs 1.0 and later by default; Trino with S3 conditional',
  'writes on), or `dredge-only` if nothing else writes while Dredge runs. The default S3 log store of Spark, and its',
  'Iceberg Hadoop tables, cannot be joined while they write',
].join(' ');

const DYNAMODB =
  '`writers: dynamodb` is not supported: Dredge does not commit through the DynamoDB log store, and committing beside it could lose a commit';

/** Why a table that commits by creating the next numbered file may not be changed at `location`, if so. */
export function writersRefusal(location: string, writers: Writers | undefined): string | undefined {
  if (parseLocation(location).kind === 'local') return undefined;
  if (writers === undefined) return UNDECLARED;
  return writers === 'dynamodb' ? DYNAMODB : undefined;
}

/** Needed under `dredge-only` too: two Dredge processes may race. */
export async function requireConditionalWrites(storage: Storage, tableLocation: string): Promise<void> {
  if (await storage.honoursCreateIfAbsent(joinLocation(tableLocation, WORK_FOLDER))) return;
  throw new RefusalError(
    `The store that holds ${tableLocation} does not honour conditional writes (If-None-Match on S3, hard links on a disk), so a commit could overwrite another`,
  );
}
