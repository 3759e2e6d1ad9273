/** Finds the data, deletion vector and change files that only versions before the oldest kept one need. */
import { getOrCreate, groupBy } from '../../base/collections.js';
import { mapConcurrently, readAhead } from '../../base/concurrency.js';
import { baseName, canonicalLocation, parentLocation } from '../../storage/location.js';
import type { Storage } from '../../storage/storage.js';
import { type ExpiredFile, WORK_FOLDER } from '../../table/table.js';
import type { FileAction } from './actions.js';
import type { Definition } from './definition.js';
import type { History } from './history.js';
import { READS_AT_ONCE } from './log.js';
import { LOG_FOLDER, pathInTable } from './paths.js';
import { locationsOf, neededFiles } from './references.js';
import { FILE_REFERENCE, replay } from './replay.js';

/** From this many suspects in a folder, listing it takes fewer requests than asking after each. */
const LIST_FROM = 20;

/** From `first` up to, but not including, `end`. */
export interface VersionSpan {
  readonly first: number;
  readonly end: number;
}

interface Suspect {
  readonly location: string;
  /** When a tombstone last named it. */
  removedAt: number;
  /** The versions that read it, as far as the log's commits tell. */
  readonly spans: VersionSpan[];
}

export interface ExpiredFiles {
  readonly files: readonly ExpiredFile[];
  /** Versions that need one of `files`. */
  readonly losing: readonly VersionSpan[];
  /** Versions that need a file which is gone already. */
  readonly lost: readonly VersionSpan[];
}

/** Files that were removed, or written as change data, by the versions up to `oldestKept`. By canonical location. */
async function findSuspects({ snapshot, listing }: History, oldestKept: number): Promise<Map<string, Suspect>> {
  const { log } = snapshot;
  const suspects = new Map<string, Suspect>();
  const suspect = (file: FileAction, removedAt: number, span?: VersionSpan): void => {
    for (const location of locationsOf(log.tableLocation, file)) {
      const found = getOrCreate(suspects, canonicalLocation(location), () => ({ location, removedAt, spans: [] }));
      found.removedAt = Math.max(found.removedAt, removedAt);
      if (span) found.spans.push(span);
    }
  };
  const addedAt = new Map<string, number>();
  const versions = [...listing.commits.keys()].filter((version) => version <= oldestKept);
  for await (const { version, actions } of readAhead(versions, READS_AT_ONCE, (each) => log.readCommit(each))) {
    for (const remove of actions.remove) {
      suspect(remove, remove.deletionTimestamp ?? 0, { first: addedAt.get(remove.path) ?? 0, end: version });
      addedAt.delete(remove.path);
    }
    for (const { path } of actions.add) if (!addedAt.has(path)) addedAt.set(path, version);
    for (const change of actions.cdc) suspect(change, 0);
  }
  if (listing.commits.has(0) && versions.length > oldestKept) return suspects;
  // Tombstones outlive their commits. One with no time could be of any age, so it is left for orphan cleanup.
  for await (const { remove } of replay(snapshot, { remove: { ...FILE_REFERENCE, deletionTimestamp: true } })) {
    for (const tombstone of remove)
      if (tombstone.deletionTimestamp != null) suspect(tombstone, tombstone.deletionTimestamp);
  }
  return suspects;
}

/** The sizes of those locations that exist, by canonical location. */
async function sizesOf(storage: Storage, locations: readonly string[]): Promise<Map<string, number>> {
  const folders = [...groupBy(locations, parentLocation)];
  const crowded = folders.filter(([, files]) => files.length >= LIST_FROM).map(([folder]) => folder);
  const scattered = folders.flatMap(([, files]) => (files.length < LIST_FROM ? files : []));
  const sizes = new Map<string, number>();
  await mapConcurrently(crowded, READS_AT_ONCE, async (folder) => {
    const { objects } = await storage.listFolder(folder);
    for (const { location, sizeBytes } of objects) sizes.set(canonicalLocation(location), sizeBytes);
  });
  await mapConcurrently(scattered, READS_AT_ONCE, async (location) => {
    const object = await storage.stat(location);
    if (object) sizes.set(canonicalLocation(location), object.sizeBytes);
  });
  return sizes;
}

/** A file's age runs from its last tombstone, which must be no later than `cutoff`. */
export async function findExpiredFiles(
  history: History,
  definition: Definition,
  oldestKept: number,
  cutoff: number,
): Promise<ExpiredFiles> {
  const { storage, tableLocation } = history.snapshot.log;
  const suspects = await findSuspects(history, oldestKept);
  for (const [key, { location, removedAt }] of suspects) {
    const [top] = pathInTable(tableLocation, location)?.split('/') ?? [];
    if (removedAt > cutoff || top === undefined || top === LOG_FOLDER || top === WORK_FOLDER) suspects.delete(key);
  }
  const sizes = await sizesOf(
    storage,
    [...suspects.values()].map(({ location }) => location),
  );
  const lost = [...suspects].flatMap(([key, { spans }]) => (sizes.has(key) ? [] : spans));
  for (const key of suspects.keys()) if (!sizes.has(key)) suspects.delete(key);

  // A needed file that seems to be elsewhere may be one of ours, reached through a link or another name of the store.
  const namesElsewhere = new Set<string>();
  for await (const location of suspects.size > 0 ? neededFiles(history, definition, oldestKept) : []) {
    suspects.delete(canonicalLocation(location));
    if (pathInTable(tableLocation, location) === undefined) namesElsewhere.add(baseName(location));
  }
  const expired = [...suspects].filter(([, { location }]) => !namesElsewhere.has(baseName(location)));
  return {
    files: expired.map(([key, { location }]) => ({ location, sizeBytes: sizes.get(key) })),
    losing: expired.flatMap(([, { spans }]) => spans),
    lost,
  };
}
