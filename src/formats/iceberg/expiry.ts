import type { CommitOutcome, ExpiryPlan, Retention, Version } from '../../table/table.js';
import type { MetadataChange, MetadataStore, Requirement, Update } from './metadata-store.js';
import { ancestry, type Ref, type Snapshot, type TableMetadata } from './metadata.js';
import { sameTable } from './new-snapshot.js';
import { filesOnlyOf, statisticsFiles } from './reachability.js';
import { survivors } from './retention.js';

export const oldestFirst = ({ snapshots }: TableMetadata): Snapshot[] =>
  [...snapshots.values()].sort((a, b) => Number(a.sequenceNumber - b.sequenceNumber) || a.createdAt - b.createdAt);

export const versionOf = ({ refs }: TableMetadata, snapshot: Snapshot): Version => ({
  id: snapshot.id,
  createdAt: snapshot.createdAt,
  operation: snapshot.summary.operation ?? 'unknown',
  refs: refs.filter((ref) => ref.snapshot === snapshot).map(({ name }) => name),
});

/** Every ref is asserted, since any of them could have been moved onto a snapshot that is about to go. */
function expiryChange(metadata: TableMetadata, ids: readonly bigint[], refs: readonly Ref[]): MetadataChange {
  const expired = new Set(ids);
  const unmoved = metadata.refs.map(({ name, snapshot }): Requirement => ({
    type: 'assert-ref-snapshot-id',
    ref: name,
    'snapshot-id': snapshot.id,
  }));
  const updates = refs.map(({ name }): Update => ({ action: 'remove-snapshot-ref', 'ref-name': name }));
  for (const { kind, snapshotId } of statisticsFiles(metadata)) {
    if (snapshotId !== undefined && expired.has(snapshotId))
      updates.push({ action: `remove-${kind}`, 'snapshot-id': snapshotId });
  }
  if (ids.length > 0) updates.push({ action: 'remove-snapshots', 'snapshot-ids': ids });
  return { requirements: [...sameTable(metadata), ...unmoved], updates };
}

export async function planExpiry(
  metadata: TableMetadata,
  send: MetadataStore['commit'],
  retention: Retention,
  now: number,
): Promise<ExpiryPlan> {
  const { kept, expiredRefs, pins } = survivors(metadata, retention, now);
  const expired = oldestFirst(metadata).filter((snapshot) => !kept.has(snapshot));
  const versions = expired.map(({ id }) => id);
  const mainLine = ancestry(metadata, metadata.head);
  const firstGap = mainLine.findIndex((snapshot) => !kept.has(snapshot));
  const oldestKept = mainLine.at(firstGap < 0 ? -1 : firstGap - 1);
  const commit = async (): Promise<CommitOutcome> => {
    const outcome = await send(metadata.stored, expiryChange(metadata, versions, expiredRefs));
    return outcome.kind === 'committed' ? { kind: 'committed', version: metadata.head?.id } : outcome;
  };
  return {
    versions,
    refs: expiredRefs.map(({ name }) => name),
    oldestKept: oldestKept && versionOf(metadata, oldestKept),
    pins,
    files: await filesOnlyOf(metadata, expired, [...kept]),
    upkeep: [],
    commit: versions.length + expiredRefs.length > 0 ? commit : undefined,
  };
}
