import { groupBy } from '../../base/collections.js';
import { formatDuration } from '../../base/units.js';
import { baseName, canonicalLocation, relativeLocation } from '../../storage/location.js';
import type { StoredObject } from '../../storage/storage.js';
import { type Table, WORK_FOLDER } from '../../table/table.js';
import { refuse, reloadSameTable } from '../guards.js';
import type { Skip } from '../reports.js';
import { SkipTally } from '../totals.js';

export interface Orphans {
  readonly files: readonly StoredObject[];
  readonly skips: readonly Skip[];
}

/** Objects by their canonical path below the table's location. */
type Listing = Map<string, StoredObject>;

async function listTable(table: Table): Promise<Listing> {
  const listing: Listing = new Map();
  for await (const object of table.storage.list(table.location)) {
    const path = relativeLocation(table.location, object.location);
    const isFolderMarker = object.location.endsWith('/') || object.location.endsWith('_$folder$');
    if (path !== undefined && !isFolderMarker && !path.startsWith(`${WORK_FOLDER}/`)) listing.set(path, object);
  }
  return listing;
}

/** A listing that lacks a file known to be there is cut short, or spells paths otherwise: either way it misleads. */
async function requireWholeListing(table: Table, listing: Listing): Promise<void> {
  for await (const { location } of table.files()) {
    const path = relativeLocation(table.location, location);
    if (path === undefined || listing.has(path)) continue;
    throw refuse(table, `its live file ${location} is not in the listing of its location, so nothing was removed`);
  }
}

/** Takes referenced files out of the listing, and returns the referenced locations that lie elsewhere. */
async function removeReferenced(table: Table, listing: Listing): Promise<Set<string>> {
  const elsewhere = new Set<string>();
  for await (const location of table.referencedFiles()) {
    const path = relativeLocation(table.location, location);
    if (path === undefined) elsewhere.add(canonicalLocation(location));
    else listing.delete(path);
  }
  return elsewhere;
}

/** `hdfs://alias/t/a.parquet`, or a path through a link, may be the very object that we list as `a.parquet`. */
function requireOneSpelling(table: Table, unreferenced: Listing, elsewhere: Set<string>): void {
  const byName = groupBy(elsewhere, baseName);
  for (const [path, { location }] of unreferenced) {
    const twin = byName.get(baseName(path))?.find((other) => other.endsWith(`/${path}`));
    if (twin === undefined) continue;
    throw refuse(
      table,
      `its metadata names ${twin}, which may be ${location} spelled otherwise, so nothing was removed`,
    );
  }
}

/**
 * The files under the table's location that nothing references and that are old enough, by the store's clock. The
 * table is loaded again after the listing, so whatever was committed while it ran is referenced. Writes nothing.
 */
export async function findOrphans(table: Table, olderThanMs: number): Promise<Orphans> {
  const now = await table.storage.now(table.location);
  const listing = await listTable(table);
  await requireWholeListing(table, listing);
  const head = await reloadSameTable(table, 'remove-orphans');
  if (head.location !== table.location) throw refuse(table, 'its location changed while it was being listed');
  requireOneSpelling(table, listing, await removeReferenced(head, listing));

  const scope = head.orphanScope(now);
  const files: StoredObject[] = [];
  const skips = new SkipTally();
  for (const [path, object] of listing) {
    if (await scope.belongsToAnotherTable(path)) {
      throw refuse(table, `another table seems to share its location (see ${object.location}), so nothing was removed`);
    }
    if (scope.spares(path)) continue;
    const { modifiedAt } = object;
    if (modifiedAt === undefined) skips.add('the store does not tell its age', object);
    else if (modifiedAt > now - olderThanMs)
      skips.add(`younger than ${formatDuration(olderThanMs)} (older-than)`, object);
    else if (scope.sparesSince && modifiedAt >= scope.sparesSince.time) skips.add(scope.sparesSince.reason, object);
    else files.push(object);
  }
  return { files, skips: skips.list() };
}
