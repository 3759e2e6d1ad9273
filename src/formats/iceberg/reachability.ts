import type { ExpiredFile, ExpiryPlan } from '../../table/table.js';
import { freshFiles } from './avro-files.js';
import { longOf, needed, numberOf, objectsIn, textOf } from './json-values.js';
import { pathOf } from './locations.js';
import type { ManifestLink } from './manifest-list.js';
import { forEachEntry, locationOf, openManifests, sizeOf } from './manifest-reader.js';
import { STATUS } from './manifest-schemas.js';
import { manifestsOf } from './manifest-sweep.js';
import type { Snapshot, TableMetadata } from './metadata.js';

export interface StatisticsFile extends ExpiredFile {
  readonly kind: 'statistics' | 'partition-statistics';
  readonly snapshotId: bigint | undefined;
}

export const statisticsFiles = ({ stored: { json } }: TableMetadata): StatisticsFile[] =>
  (['statistics', 'partition-statistics'] as const).flatMap((kind) =>
    objectsIn(json[kind]).map((entry) => ({
      kind,
      snapshotId: longOf(entry['snapshot-id']),
      location: needed(textOf(entry['statistics-path']), 'the path of a statistics file'),
      sizeBytes: numberOf(entry['file-size-in-bytes']),
    })),
  );

const listsOf = (snapshots: readonly Snapshot[], sizes?: ReadonlyMap<string, number>): ExpiredFile[] =>
  snapshots.flatMap(({ manifests }) =>
    typeof manifests === 'string' ? [{ location: manifests, sizeBytes: sizes?.get(manifests) }] : [],
  );

/** Each manifest with its live files. A deleted entry neither keeps a file nor shows that no one else needs it. */
async function* contentsOf(metadata: TableMetadata, manifests: Iterable<ManifestLink>): AsyncGenerator<ExpiredFile[]> {
  for await (const opened of openManifests(freshFiles(metadata), manifests)) {
    const files = [{ location: opened.manifest.location, sizeBytes: opened.container.sizeBytes }];
    forEachEntry(opened, (status, _entry, file) => {
      if (status !== STATUS.deleted) files.push({ location: locationOf(file), sizeBytes: sizeOf(file) });
    });
    yield files;
  }
}

/** The manifests of the snapshots, and their live files. It opens no list or manifest that is in `checked`. */
export async function* filesOf(
  metadata: TableMetadata,
  snapshots: readonly Snapshot[],
  checked: ReadonlySet<string> = new Set(),
): AsyncGenerator<string> {
  const unread = snapshots.filter(({ manifests }) => typeof manifests !== 'string' || !checked.has(manifests));
  const manifests = [...(await manifestsOf(metadata, unread)).values()].filter(
    ({ location }) => !checked.has(location),
  );
  for await (const files of contentsOf(metadata, manifests)) {
    for (const { location } of files) yield location;
  }
}

export async function* referencedFiles(metadata: TableMetadata, checked?: ReadonlySet<string>): AsyncGenerator<string> {
  const { json, location: current } = metadata.stored;
  const snapshots = [...metadata.snapshots.values()];
  if (current !== undefined) yield current;
  for (const entry of objectsIn(json['metadata-log']))
    yield needed(textOf(entry['metadata-file']), 'a logged metadata file');
  for (const { location } of [...statisticsFiles(metadata), ...listsOf(snapshots)]) yield location;
  yield* filesOf(metadata, snapshots, checked);
}

/**
 * The files that `expired` reach and `kept` do not. Each manifest is read once, and only the candidates are
 * held in memory. A kept file saves any with the same path, so that no spelling of a scheme or host can doom it.
 */
export async function filesOnlyOf(
  metadata: TableMetadata,
  expired: readonly Snapshot[],
  kept: readonly Snapshot[],
): Promise<Pick<ExpiryPlan, 'files' | 'checked'>> {
  if (expired.length === 0) return { files: [] };
  const candidates = new Map<string, ExpiredFile>();
  const propose = (files: readonly ExpiredFile[]): void =>
    files.forEach(({ location, sizeBytes }) => candidates.set(pathOf(location), { location, sizeBytes }));
  const save = (files: readonly ExpiredFile[]): void =>
    files.forEach(({ location }) => candidates.delete(pathOf(location)));

  const expiredIds = new Set<bigint | undefined>(expired.map(({ id }) => id));
  const statistics = statisticsFiles(metadata);
  const keptManifests = await manifestsOf(metadata, kept);
  const listSizes = new Map<string, number>();
  const others = [...(await manifestsOf(metadata, expired, listSizes)).values()].filter(
    ({ location }) => !keptManifests.has(location),
  );
  for await (const files of contentsOf(metadata, others)) propose(files);
  propose([...listsOf(expired, listSizes), ...statistics.filter(({ snapshotId }) => expiredIds.has(snapshotId))]);

  for await (const files of contentsOf(metadata, keptManifests.values())) save(files);
  save([...listsOf(kept), ...statistics.filter(({ snapshotId }) => !expiredIds.has(snapshotId))]);
  const checked = new Set([...listsOf(kept).map(({ location }) => location), ...keptManifests.keys()]);
  return { files: [...candidates.values()], checked };
}
