import type { Clock } from '../../base/clock.js';
import { chunk, groupBy, sumBy } from '../../base/collections.js';
import { collect, mapConcurrently } from '../../base/concurrency.js';
import type { AbandonedGroup, RewriteAttempt, RewrittenGroup } from '../../table/table.js';
import { cachedFiles } from './avro-files.js';
import { readDeleteIndex } from './delete-index.js';
import { needed } from './json-values.js';
import { readManifestList, type ManifestFile } from './manifest-list.js';
import { forEachLiveEntry, openManifests, type LiveEntry } from './manifest-reader.js';
import { ManifestWriter, type NewEntry } from './manifest-writer.js';
import type { MetadataStore } from './metadata-store.js';
import { ancestry, specOf, type Snapshot, type TableMetadata } from './metadata.js';
import { newSnapshotId, stageSnapshot, type SnapshotDraft } from './new-snapshot.js';
import { manifestTargetBytes } from './properties.js';
import { conflictOf, findInputs, type Holdings } from './rewrite-inputs.js';
import { fileDescriber } from './written-metrics.js';

export const COMMIT_ID_KEY = 'dredge.commit-id';
const MARK_VERSION = { 'dredge.mark-version': '1' };

const CONCURRENT_WRITES = 4;
/** A generous guess at a compressed entry, for splitting new files among manifests. */
const ENTRY_BYTES = 400;

/** What an attempt that lost a race leaves to the next. */
interface Progress {
  /** Names the table and the groups that it is good for. */
  readonly subject: string;
  readonly snapshotId: bigint;
  readonly holdings: Holdings;
  /** Manifests in the store, by what they were made from. */
  readonly written: Map<string, ManifestFile>;
}

/** Shared by a table and its reloads. */
export interface CommitContext {
  readonly store: MetadataStore;
  readonly clock: Clock;
  lostRace?: Progress;
}

interface AcceptedGroup {
  readonly group: RewrittenGroup;
  readonly base: Snapshot;
  readonly inputs: readonly LiveEntry[];
}

/** A manifest that the new snapshot needs. */
interface ManifestJob {
  readonly recipe: string;
  write(): Promise<ManifestFile>;
}

function takeProgress(context: CommitContext, metadata: TableMetadata, groups: readonly RewrittenGroup[]): Progress {
  const files = groups.map(({ id, inputs, outputs }) => [id, [...inputs, ...outputs].map(({ location }) => location)]);
  const subject = JSON.stringify([metadata.uuid, metadata.formatVersion, files]);
  const { lostRace } = context;
  context.lostRace = undefined;
  if (lostRace?.subject === subject && !metadata.snapshots.has(lostRace.snapshotId)) return lostRace;
  return { subject, snapshotId: newSnapshotId(metadata), holdings: new Map(), written: new Map() };
}

async function judge(
  metadata: TableMetadata,
  manifests: readonly ManifestFile[],
  groups: readonly RewrittenGroup[],
  holdings: Holdings,
): Promise<{ accepted: AcceptedGroup[]; abandoned: AbandonedGroup[] }> {
  const ancestors = new Map(ancestry(metadata, metadata.head).map((snapshot) => [snapshot.id, snapshot]));
  const [found, deletes] = await Promise.all([
    findInputs(
      metadata,
      manifests,
      groups.flatMap(({ inputs }) => inputs),
      holdings,
    ),
    readDeleteIndex(metadata, cachedFiles(metadata), manifests),
  ]);
  const accepted: AcceptedGroup[] = [];
  const abandoned: AbandonedGroup[] = [];
  const claimed = new Set<string>();
  for (const group of groups) {
    const base = ancestors.get(group.baseVersion);
    const conflict = base && conflictOf(group, base, { found, deletes, claimed });
    if (!base || conflict) {
      const reason =
        conflict ?? `snapshot ${group.baseVersion}, which it was planned from, is no longer an ancestor of main`;
      abandoned.push({ id: group.id, reason });
      continue;
    }
    const locations = [...new Set(group.inputs.map(({ location }) => location))];
    for (const location of locations) claimed.add(location);
    accepted.push({ group, base, inputs: locations.flatMap((location) => found.get(location) ?? []) });
  }
  return { accepted, abandoned };
}

const partitionOf = ({ inputs }: AcceptedGroup): LiveEntry['partition'] => needed(inputs[0], 'an input').partition;

function outputJobs(metadata: TableMetadata, accepted: readonly AcceptedGroup[], snapshotId: bigint): ManifestJob[] {
  const perManifest = Math.ceil(manifestTargetBytes(metadata.properties) / ENTRY_BYTES);
  const outputs = accepted.flatMap((owner) => owner.group.outputs.map((file) => ({ file, owner })));
  return [...groupBy(outputs, ({ owner }) => partitionOf(owner).specId)].flatMap(([specId, ofSpec]) =>
    chunk(ofSpec, perManifest).map((part) => ({
      recipe: JSON.stringify(part.map(({ file }) => file.location)),
      write: () => {
        const describe = fileDescriber(metadata);
        const writer = new ManifestWriter(metadata, { spec: specOf(metadata, specId), snapshotId });
        for (const { file, owner } of part) {
          const entry: NewEntry = {
            partition: partitionOf(owner),
            file: describe(file, owner.group.order),
            sequenceNumber: owner.base.sequenceNumber,
          };
          writer.add(entry);
        }
        return writer.store();
      },
    })),
  );
}

/** Neighbours of one spec go together until they reach the target size. */
function mergeBins(manifests: readonly ManifestFile[], holdings: Holdings, targetBytes: number): ManifestFile[][] {
  const bins: ManifestFile[][] = [];
  for (const ofSpec of groupBy(manifests, ({ specId }) => specId).values()) {
    let room = -1;
    for (const manifest of ofSpec) {
      const bytes = holdings.get(manifest.location)?.bodyBytes ?? manifest.length;
      if (bytes > room) {
        bins.push([]);
        room = targetBytes;
      }
      bins.at(-1)?.push(manifest);
      room -= bytes;
    }
  }
  return bins;
}

/** The inputs stay as deleted entries, which is how a writer that was deleting rows from one learns that it is gone. */
async function writeWithout(
  metadata: TableMetadata,
  bin: readonly ManifestFile[],
  removed: ReadonlySet<string>,
  snapshotId: bigint,
): Promise<ManifestFile> {
  const sources = await collect(openManifests(cachedFiles(metadata), bin));
  const spec = specOf(metadata, needed(bin[0], 'a manifest').specId);
  const writer = new ManifestWriter(metadata, {
    spec,
    snapshotId,
    sources: sources.map(({ container }) => container.type),
  });
  for (const source of sources) {
    forEachLiveEntry(metadata, source, (live, entry, file) =>
      writer.carry(removed.has(live.location) ? 'deleted' : 'existing', live, entry, file),
    );
  }
  return writer.store();
}

async function draftSnapshot(
  metadata: TableMetadata,
  manifests: readonly ManifestFile[],
  accepted: readonly AcceptedGroup[],
  { snapshotId, holdings, written }: Progress,
): Promise<Omit<SnapshotDraft, 'marks'>> {
  const inputs = accepted.flatMap((group) => group.inputs);
  const removed = new Set(inputs.map(({ location }) => location));
  const removedFrom = ({ location }: ManifestFile): string[] =>
    (holdings.get(location)?.inputs ?? []).map((entry) => entry.location).filter((input) => removed.has(input));
  const touched = new Set(manifests.filter((manifest) => removedFrom(manifest).length > 0));
  const removalJobs = mergeBins([...touched], holdings, manifestTargetBytes(metadata.properties)).map((bin) => ({
    recipe: JSON.stringify(bin.map((manifest) => [manifest.location, removedFrom(manifest)])),
    write: () => writeWithout(metadata, bin, removed, snapshotId),
  }));
  const jobs: ManifestJob[] = [...outputJobs(metadata, accepted, snapshotId), ...removalJobs];
  return {
    id: snapshotId,
    operation: 'replace',
    written: await mapConcurrently(jobs, CONCURRENT_WRITES, async (job) => {
      const manifest = written.get(job.recipe) ?? (await job.write());
      written.set(job.recipe, manifest);
      return manifest;
    }),
    kept: manifests.filter((manifest) => !touched.has(manifest)),
    addedBytes: sumBy(accepted, ({ group }) => sumBy(group.outputs, ({ sizeBytes }) => sizeBytes)),
    removedBytes: sumBy(inputs, ({ sizeBytes }) => sizeBytes),
    changedPartitions: new Set(inputs.map(({ partition }) => partition.key)).size,
  };
}

/**
 * One attempt. Every attempt checks ancestry, inputs and deletes against its own head. After a lost race the snapshot
 * id and the manifests are used again wherever the winner left their sources alone, so that a retry after an append
 * reads one manifest list and writes another. After any other outcome nothing is reused, and nothing is ever deleted.
 */
export async function commitRewrite(
  context: CommitContext,
  metadata: TableMetadata,
  commitId: string,
  groups: readonly RewrittenGroup[],
): Promise<RewriteAttempt> {
  const progress = takeProgress(context, metadata, groups);
  const manifests = await readManifestList(cachedFiles(metadata), metadata.head);
  const { accepted, abandoned } = await judge(metadata, manifests, groups, progress.holdings);
  if (accepted.length === 0) return { outcome: undefined, abandoned };
  const draft = await draftSnapshot(metadata, manifests, accepted, progress);
  const marks = { [COMMIT_ID_KEY]: commitId, ...MARK_VERSION };
  const change = await stageSnapshot(metadata, { ...draft, marks }, context.clock.now());
  const outcome = await context.store.commit(metadata.stored, change);
  if (outcome.kind === 'raced') context.lostRace = progress;
  return { outcome: outcome.kind === 'committed' ? { kind: 'committed', version: draft.id } : outcome, abandoned };
}
