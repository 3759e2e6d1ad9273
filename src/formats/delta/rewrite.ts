/** The conflict rules of a rewrite, and its commit. */
import { sumBy } from '../../base/collections.js';
import type { AbandonedGroup, RewriteAttempt, RewrittenGroup } from '../../table/table.js';
import { type Add, type CommitInfo, type LogAction, withoutNulls } from './actions.js';
import { commitChange, hasCommitId, type NewFile } from './commit.js';
import { CLUSTERING_PROVIDER, nativeOf } from './data-files.js';
import { CLUSTERING_DOMAIN, type Definition, metadataSignature } from './definition.js';
import type { Commit } from './log.js';
import { resolvePath } from './paths.js';
import type { Snapshot } from './snapshot.js';
import { canonicalLocation } from '../../storage/location.js';

/** What has happened since the oldest group was planned. Each number is the last version at which it happened. */
interface Interim {
  readonly commits: ReadonlyMap<number, Commit>;
  readonly missing: number;
  readonly redefined: number;
  /** By canonical location. */
  readonly touched: ReadonlyMap<string, number>;
}

const plannedAt = ({ baseVersion, inputs }: RewrittenGroup): number =>
  inputs.reduce((oldest, file) => Math.min(oldest, nativeOf(file).seenAt.version), Number(baseVersion));

function redefines({ actions }: Commit, { metadata }: Snapshot): boolean {
  const countsIdentities = metadata.schemaString.includes('delta.identity.');
  return (
    actions.protocol.length > 0 ||
    actions.domainMetadata.some(({ domain }) => domain === CLUSTERING_DOMAIN) ||
    actions.metaData.some((changed) => !countsIdentities || metadataSignature(changed) !== metadataSignature(metadata))
  );
}

async function readInterim(snapshot: Snapshot, first: number): Promise<Interim> {
  const commits = new Map<number, Commit>();
  const touched = new Map<string, number>();
  let [missing, redefined] = [-1, -1];
  for (const [index, commit] of (await snapshot.commitsFrom(first)).entries()) {
    if (!commit) {
      missing = first + index;
      continue;
    }
    commits.set(commit.version, commit);
    if (index === 0) continue;
    if (redefines(commit, snapshot)) redefined = commit.version;
    for (const { path } of [...commit.actions.add, ...commit.actions.remove]) {
      touched.set(canonicalLocation(resolvePath(snapshot.log.tableLocation, path)), commit.version);
    }
  }
  return { commits, missing, redefined, touched };
}

function conflictOf(group: RewrittenGroup, snapshot: Snapshot, layoutId: string, interim: Interim): string | undefined {
  const base = plannedAt(group);
  const isAncestor = group.inputs.every((file) => {
    const { version, digest } = nativeOf(file).seenAt;
    return version <= snapshot.version && (digest === undefined || interim.commits.get(version)?.digest === digest);
  });
  if (!isAncestor || group.baseVersion > snapshot.version || interim.missing > base) {
    return "the version that it was planned from is no longer in the table's history";
  }
  if (group.layoutId !== layoutId || interim.redefined > base) {
    return "the table's metadata, protocol or clustering changed";
  }
  const isTouched = group.inputs.some(
    ({ location }) => (interim.touched.get(canonicalLocation(location)) ?? -1) > base,
  );
  return isTouched ? 'a writer removed one of its files, or deleted rows from it' : undefined;
}

/** Repeats the add's path and deletion vector exactly: a remove that matched nothing would double the rows. */
export function removeAction(add: Add, now: number, dataChange = false): LogAction {
  const { path, partitionValues, size, tags, deletionVector, baseRowId, defaultRowCommitVersion } = add;
  return {
    remove: withoutNulls({
      path,
      deletionTimestamp: now,
      dataChange,
      extendedFileMetadata: true,
      partitionValues: partitionValues ?? {},
      size,
      tags,
      deletionVector: deletionVector && withoutNulls(deletionVector),
      baseRowId,
      defaultRowCommitVersion,
    }),
  };
}

function newFiles({ inputs, outputs, order }: RewrittenGroup, { clusteringColumns }: Definition): NewFile[] {
  const partitionValues = (inputs[0] && nativeOf(inputs[0]).add.partitionValues) ?? {};
  const clusteringProvider = order && clusteringColumns.length > 0 ? CLUSTERING_PROVIDER : undefined;
  return outputs.map((file) => ({ file, partitionValues, clusteringProvider }));
}

/** In the terms of Spark's `OPTIMIZE`, which history viewers know. */
function optimizeInfo(groups: readonly RewrittenGroup[], { dataColumns, clusteringColumns }: Definition): CommitInfo {
  const inputs = groups.flatMap((group) => group.inputs);
  const sizes = groups.flatMap(({ outputs }) => outputs.map(({ sizeBytes }) => sizeBytes)).sort((a, b) => a - b);
  const sizeAt = (share: number): number => sizes[Math.min(sizes.length - 1, Math.floor(share * sizes.length))] ?? 0;
  const order = groups.find((group) => group.order)?.order;
  const ids = order?.kind === 'sort' ? order.keys.map(({ fieldId }) => fieldId) : (order?.fieldIds ?? []);
  const names = JSON.stringify(ids.flatMap((id) => dataColumns.find(({ field }) => field.id === id)?.name ?? []));
  const metrics = {
    numRemovedFiles: inputs.length,
    numRemovedBytes: sumBy(inputs, ({ sizeBytes }) => sizeBytes),
    numAddedFiles: sizes.length,
    numAddedBytes: sumBy(sizes, (size) => size),
    numDeletionVectorsRemoved: inputs.filter((file) => nativeOf(file).add.deletionVector).length,
    minFileSize: sizeAt(0),
    p25FileSize: sizeAt(0.25),
    p50FileSize: sizeAt(0.5),
    p75FileSize: sizeAt(0.75),
    maxFileSize: sizeAt(1),
  };
  const [clusterBy, zOrderBy] = clusteringColumns.length > 0 ? [names, '[]'] : ['[]', names];
  return {
    operation: 'OPTIMIZE',
    operationParameters: { predicate: '[]', zOrderBy, clusterBy, auto: 'false' },
    readVersion: groups.reduce((oldest, group) => Math.min(oldest, plannedAt(group)), Infinity),
    isolationLevel: 'SnapshotIsolation',
    isBlindAppend: false,
    operationMetrics: Object.fromEntries(Object.entries(metrics).map(([name, value]) => [name, String(value)])),
  };
}

/** For an attempt whose earlier self turns out to have landed. */
function alreadyCommitted({ version, actions }: Commit, groups: readonly RewrittenGroup[]): RewriteAttempt {
  const removed = new Set(actions.remove.map(({ path }) => path));
  const abandoned = groups
    .filter(({ inputs }) => !inputs.every((file) => removed.has(nativeOf(file).add.path)))
    .map(({ id }) => ({ id, reason: 'it was left out of the commit' }));
  return { outcome: { kind: 'committed', version: BigInt(version) }, abandoned };
}

/**
 * Checks every commit since a group was planned, and never replays the table: a file that was live then, and that no
 * commit has named since, is live now with the same deletes.
 */
export async function commitRewrite(
  snapshot: Snapshot,
  definition: Definition,
  commitId: string,
  groups: readonly RewrittenGroup[],
  now: number,
): Promise<RewriteAttempt> {
  const oldest = groups.reduce((first, group) => Math.min(first, plannedAt(group)), snapshot.version);
  const interim = await readInterim(snapshot, oldest);
  const own = [...interim.commits.values()].find((commit) => commit.version > oldest && hasCommitId(commit, commitId));
  if (own) return alreadyCommitted(own, groups);

  const abandoned: AbandonedGroup[] = [];
  const claimed = new Set<string>();
  const accepted = groups.filter((group) => {
    const overlaps = group.inputs.some(({ location }) => claimed.has(location));
    const reason = overlaps
      ? 'another group in the commit replaces one of its files'
      : conflictOf(group, snapshot, definition.layout.id, interim);
    if (reason !== undefined) abandoned.push({ id: group.id, reason });
    else for (const { location } of group.inputs) claimed.add(location);
    return reason === undefined;
  });
  if (accepted.length === 0) return { outcome: undefined, abandoned };

  const outcome = await commitChange(snapshot, definition, {
    commitId,
    now,
    info: optimizeInfo(accepted, definition),
    dataChange: false,
    added: accepted.flatMap((group) => newFiles(group, definition)),
    others: accepted.flatMap(({ inputs }) => inputs.map((file) => removeAction(nativeOf(file).add, now))),
  });
  return { outcome, abandoned };
}
