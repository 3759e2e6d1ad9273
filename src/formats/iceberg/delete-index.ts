import { getOrCreate } from '../../base/collections.js';
import type { OpenAvro } from './avro-files.js';
import { holdsData, mayHoldLiveFiles, type ManifestFile } from './manifest-list.js';
import { liveEntries, openManifests, type LiveEntry } from './manifest-reader.js';
import { FILE_CONTENT } from './manifest-schemas.js';
import { specOf, type TableMetadata } from './metadata.js';
import { isUnpartitioned } from './partitioning.js';
import { decodeMetrics } from './recorded-metrics.js';

/** The reserved id of the `file_path` column of position delete files. */
const DELETED_PATH_COLUMN = 2147483546;

type Target = Pick<LiveEntry, 'location' | 'partition' | 'sequenceNumber'>;

/** Says which of a snapshot's delete files may apply to a data file, from their entries alone. */
export interface DeleteIndex {
  /** Position delete files and deletion vectors. */
  positionDeletes(file: Target): Iterable<LiveEntry>;
  equalityDeletes(file: Target): Iterable<LiveEntry>;
  /** Counts only deletes that name this file and no other. */
  deletedRowCount(file: Target): number;
}

interface Scoped {
  readonly entry: LiveEntry;
  readonly lowestPath?: Buffer;
  readonly highestPath?: Buffer;
}

function withPathBounds(entry: LiveEntry): Scoped {
  const { lowers, uppers } = decodeMetrics(entry.metrics);
  return { entry, lowestPath: lowers.get(DELETED_PATH_COLUMN), highestPath: uppers.get(DELETED_PATH_COLUMN) };
}

/** An upper bound that was cut without being raised still covers the paths that begin with it. */
const covers = ({ lowestPath, highestPath }: Scoped, path: Buffer): boolean =>
  (!lowestPath || path.compare(lowestPath) >= 0) &&
  (!highestPath || path.subarray(0, highestPath.length).compare(highestPath) <= 0);

/** Equal bounds name one file, unless they are the common prefix of several. */
function soleTarget({ entry, lowestPath, highestPath }: Scoped): string | undefined {
  const bound = lowestPath && highestPath?.equals(lowestPath) ? lowestPath.toString() : '';
  return entry.referencedDataFile ?? (/\.(parquet|orc|avro)$/.test(bound) ? bound : undefined);
}

/** `scopes` is sorted newest first, so that the search ends at the first delete that is too old. */
function* since(scopes: readonly Scoped[] | undefined, sequenceNumber: bigint): Generator<Scoped> {
  for (const scope of scopes ?? []) {
    if (scope.entry.sequenceNumber < sequenceNumber) return;
    yield scope;
  }
}

function indexDeletes(metadata: TableMetadata, entries: LiveEntry[]): DeleteIndex {
  const byFile = new Map<string, Scoped[]>();
  const positionsByPartition = new Map<string, Scoped[]>();
  const equalitiesByPartition = new Map<string, Scoped[]>();
  const globalEqualities: Scoped[] = [];
  for (const entry of entries.sort((a, b) => Number(b.sequenceNumber - a.sequenceNumber))) {
    const { key, specId } = entry.partition;
    if (entry.content !== FILE_CONTENT.equalityDeletes) {
      const scoped = withPathBounds(entry);
      const target = soleTarget(scoped);
      getOrCreate(target === undefined ? positionsByPartition : byFile, target ?? key, () => []).push(scoped);
    } else if (isUnpartitioned(specOf(metadata, specId))) globalEqualities.push({ entry });
    else getOrCreate(equalitiesByPartition, key, () => []).push({ entry });
  }
  const ownDeletes = (file: Target): LiveEntry[] =>
    Array.from(since(byFile.get(file.location), file.sequenceNumber), ({ entry }) => entry);
  return {
    *positionDeletes(file) {
      const own = ownDeletes(file);
      // A deletion vector holds all the earlier deletes of its file.
      const vector = own.find(({ format }) => format === 'puffin');
      yield* vector ? [vector] : own;
      if (vector) return;
      const path = Buffer.from(file.location);
      for (const scope of since(positionsByPartition.get(file.partition.key), file.sequenceNumber)) {
        if (covers(scope, path)) yield scope.entry;
      }
    },
    *equalityDeletes(file) {
      for (const scopes of [globalEqualities, equalitiesByPartition.get(file.partition.key)]) {
        for (const { entry } of since(scopes, file.sequenceNumber + 1n)) yield entry;
      }
    },
    // Delete files may repeat each other's positions, so only the largest is certain.
    deletedRowCount: (file) => ownDeletes(file).reduce((most, { rowCount }) => Math.max(most, rowCount), 0),
  };
}

/** Undefined when there are no delete files. */
export async function readDeleteIndex(
  metadata: TableMetadata,
  open: OpenAvro,
  manifests: readonly ManifestFile[],
): Promise<DeleteIndex | undefined> {
  const entries: LiveEntry[] = [];
  const deleteManifests = manifests.filter((manifest) => !holdsData(manifest) && mayHoldLiveFiles(manifest));
  for await (const opened of openManifests(open, deleteManifests)) {
    for (const entry of liveEntries(metadata, opened)) entries.push(entry);
  }
  return entries.length > 0 ? indexDeletes(metadata, entries) : undefined;
}

export const isEmpty = (deletes: Iterable<LiveEntry>): boolean => deletes[Symbol.iterator]().next().done === true;
