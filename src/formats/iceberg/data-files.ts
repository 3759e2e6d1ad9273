import type { DataFile } from '../../table/files.js';
import type { Scalar } from '../../table/schema.js';
import { cachedFiles } from './avro-files.js';
import { isEmpty, readDeleteIndex, type DeleteIndex } from './delete-index.js';
import { holdsData, mayHoldLiveFiles, readManifestList } from './manifest-list.js';
import { liveEntries, openManifests, type LiveEntry } from './manifest-reader.js';
import { specOf, type TableMetadata } from './metadata.js';
import type { PartitionValues } from './partitioning.js';

/** `DataFile.native`. It is stored in tasks and records. */
export interface NativeFile {
  readonly specId: number;
  readonly values: PartitionValues;
  /** See `LiveEntry.metrics`. */
  readonly metrics: Uint8Array;
}

export const nativeOf = (file: DataFile): NativeFile => file.native as NativeFile;

function obstacleOf(entry: LiveEntry, deletes: DeleteIndex | undefined): string | undefined {
  if (entry.format !== 'parquet') return `it is stored as ${entry.format.toUpperCase()}, and only Parquet is rewritten`;
  if (entry.encrypted) return 'it is encrypted';
  if (deletes && !(isEmpty(deletes.positionDeletes(entry)) && isEmpty(deletes.equalityDeletes(entry)))) {
    return 'delete files apply to it, and applying them is not supported yet';
  }
  return undefined;
}

export async function* liveDataFiles(metadata: TableMetadata): AsyncGenerator<DataFile> {
  const open = cachedFiles(metadata);
  const manifests = await readManifestList(open, metadata.head);
  const deletes = await readDeleteIndex(metadata, open, manifests);
  for await (const opened of openManifests(open, manifests.filter(holdsData).filter(mayHoldLiveFiles))) {
    const spec = specOf(metadata, opened.manifest.specId);
    for (const entry of liveEntries(metadata, opened)) {
      const { location, sizeBytes, rowCount, partition, snapshotId, metrics } = entry;
      const native: NativeFile = { specId: spec.id, values: partition.values, metrics };
      yield {
        location,
        sizeBytes,
        // Early imports recorded -1.
        rowCount: rowCount < 0 ? undefined : rowCount,
        deletedRowCount: deletes?.deletedRowCount(entry) ?? 0,
        partition: { key: partition.key, label: partition.label },
        addedAt: snapshotId === undefined ? undefined : metadata.snapshots.get(snapshotId)?.createdAt,
        obstacle: spec.obstacle ?? obstacleOf(entry, deletes),
        native,
      };
    }
  }
}

/** The file's partition values in today's types: a column may have been promoted since the file was listed. */
export function partitionValuesOf(metadata: TableMetadata, file: DataFile): PartitionValues {
  const { specId, values } = nativeOf(file);
  return specOf(metadata, specId).fields.map(({ type }, index) => {
    const value = values[index] ?? null;
    return type?.kind === 'long' && typeof value === 'number' ? BigInt(value) : value;
  });
}

/** The columns that the file's partition fixes, by field id. */
export function identityValues(metadata: TableMetadata, file: DataFile): Map<number, Scalar | null> {
  const values = partitionValuesOf(metadata, file);
  return new Map(
    specOf(metadata, nativeOf(file).specId).fields.flatMap(({ transform, sourceId }, index) =>
      transform === 'identity' && sourceId !== undefined ? [[sourceId, values[index] ?? null] as const] : [],
    ),
  );
}
