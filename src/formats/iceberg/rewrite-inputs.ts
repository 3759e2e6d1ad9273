import { groupBy } from '../../base/collections.js';
import type { DataFile } from '../../table/files.js';
import type { RewrittenGroup } from '../../table/table.js';
import { cachedFiles } from './avro-files.js';
import { nativeOf, partitionValuesOf } from './data-files.js';
import { isEmpty, type DeleteIndex } from './delete-index.js';
import { holdsData, mayHoldLiveFiles, type ManifestFile } from './manifest-list.js';
import { liveEntries, openManifests, type LiveEntry } from './manifest-reader.js';
import { specOf, type Snapshot, type TableMetadata } from './metadata.js';
import { mayHoldAny } from './partition-values.js';

// Finds a rewrite's inputs at the head, and decides whether they may still be replaced.

/** What one manifest holds of the inputs. */
export interface Holding {
  readonly inputs: readonly LiveEntry[];
  /** The size of all its entries, compressed. */
  readonly bodyBytes: number;
}

/** By manifest location. Manifests never change, so this holds from one attempt to the next. */
export type Holdings = Map<string, Holding>;

/** The live entries at each input's location. */
export type FoundInputs = ReadonlyMap<string, readonly LiveEntry[]>;

function partitionFilter(metadata: TableMetadata, inputs: readonly DataFile[]): (manifest: ManifestFile) => boolean {
  const samples = [...new Map(inputs.map((file) => [file.partition.key, file])).values()];
  const known = samples.filter((file) => metadata.specs.has(nativeOf(file).specId));
  const bySpec = groupBy(known, (file) => nativeOf(file).specId);
  const tuples = new Map(
    [...bySpec].map(([id, files]) => [id, files.map((file) => partitionValuesOf(metadata, file))]),
  );
  return ({ specId, partitions }) => mayHoldAny(specOf(metadata, specId), partitions, tuples.get(specId) ?? []);
}

/**
 * Reads as little as will find every input: nothing if the manifests that held them are still there, else those whose
 * partition summaries fit, and the rest only if some input is still missing, since summaries can be wrong.
 */
export async function findInputs(
  metadata: TableMetadata,
  manifests: readonly ManifestFile[],
  inputs: readonly DataFile[],
  holdings: Holdings,
): Promise<FoundInputs> {
  const wanted = new Set(inputs.map(({ location }) => location));
  const data = manifests.filter(holdsData).filter(mayHoldLiveFiles);
  const foundSoFar = (): FoundInputs => {
    const entries = data.flatMap(({ location }) => holdings.get(location)?.inputs ?? []);
    return groupBy(entries, ({ location }) => location);
  };
  let found = foundSoFar();
  for (const isWorthReading of [partitionFilter(metadata, inputs), () => true]) {
    if ([...wanted].every((location) => found.has(location))) break;
    const unread = data.filter((manifest) => !holdings.has(manifest.location) && isWorthReading(manifest));
    for await (const opened of openManifests(cachedFiles(metadata), unread)) {
      const held = liveEntries(metadata, opened).filter(({ location }) => wanted.has(location));
      holdings.set(opened.manifest.location, { inputs: held, bodyBytes: opened.container.bodyBytes });
    }
    found = foundSoFar();
  }
  return found;
}

interface Head {
  readonly found: FoundInputs;
  readonly deletes: DeleteIndex | undefined;
  /** The inputs of the groups that were accepted before this one. */
  readonly claimed: ReadonlySet<string>;
}

/**
 * Equality deletes newer than `base` are no conflict: the outputs take its sequence number, so those still apply to
 * them. Position deletes name the input, and would be lost with it.
 */
function deleteConflict(entry: LiveEntry, base: Snapshot, deletes: DeleteIndex): string | undefined {
  if (!isEmpty(deletes.positionDeletes(entry))) return `rows of ${entry.location} were deleted meanwhile`;
  for (const { sequenceNumber } of deletes.equalityDeletes(entry)) {
    if (sequenceNumber <= base.sequenceNumber) return `equality deletes apply to ${entry.location}`;
  }
  return undefined;
}

/** Why the group cannot be committed on this head, if so. */
export function conflictOf(
  group: RewrittenGroup,
  base: Snapshot,
  { found, deletes, claimed }: Head,
): string | undefined {
  const partitions = new Set<string>();
  for (const [location, copies] of groupBy(group.inputs, (input) => input.location)) {
    const entries = found.get(location) ?? [];
    if (entries.length === 0) return `${location} is no longer in the table`;
    if (entries.length !== copies.length) return `${location} is listed ${entries.length} times in the table`;
    if (claimed.has(location)) return `${location} is replaced by another group of this commit`;
    for (const entry of entries) {
      if (entry.sequenceNumber > base.sequenceNumber) return `${location} was removed and added again`;
      const conflict = deletes && deleteConflict(entry, base, deletes);
      if (conflict) return conflict;
      partitions.add(entry.partition.key);
    }
  }
  return partitions.size === 1 ? undefined : 'its inputs are not those of one partition';
}
