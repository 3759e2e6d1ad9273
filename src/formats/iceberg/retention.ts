import { formatDuration } from '../../base/units.js';
import type { Retention } from '../../table/table.js';
import { ancestry, MAIN, type Ref, type Snapshot, type TableMetadata } from './metadata.js';
import { maxRefAgeMs } from './properties.js';
import { liveMarkers, WRITER_IDLE_MS, type Marker } from './streaming-writers.js';

export interface Survivors {
  readonly kept: ReadonlySet<Snapshot>;
  readonly expiredRefs: readonly Ref[];
  /** See `ExpiryPlan.pins`. */
  readonly pins: readonly string[];
}

/** Snapshots that one rule keeps. A rule with a reason is named in the plan if it keeps any that retention would not. */
interface Claim {
  readonly snapshots: readonly Snapshot[];
  readonly reason: string;
}

/** From a branch's head back to the first snapshot that is both too old and beyond the count. */
function recent(chain: readonly Snapshot[], olderThanMs: number, keepLast: number, now: number): readonly Snapshot[] {
  const end = chain.findIndex(
    ({ createdAt }, index) => index >= Math.max(1, keepLast) && now - createdAt > olderThanMs,
  );
  return end < 0 ? chain : chain.slice(0, end);
}

const describeMarker = ({ writer, snapshot }: Marker): string =>
  `${writer.name} resumes from snapshot ${snapshot.id}; this lapses once it has been idle for ${formatDuration(WRITER_IDLE_MS)}`;

function claimsOf(metadata: TableMetadata, ref: Ref, retention: Retention, now: number): Claim[] {
  if (!ref.isBranch)
    return [{ snapshots: [ref.snapshot], reason: `tag "${ref.name}" keeps snapshot ${ref.snapshot.id}` }];
  const chain = ancestry(metadata, ref.snapshot);
  const own = recent(
    chain,
    ref.maxSnapshotAgeMs ?? retention.olderThanMs,
    ref.minSnapshotsToKeep ?? retention.keepLast,
    now,
  );
  return [
    {
      snapshots: own,
      reason: `branch "${ref.name}" keeps its newest ${own.length === 1 ? 'snapshot' : `${own.length} snapshots`}`,
    },
    ...liveMarkers(metadata, ref, now).map((marker) => ({
      snapshots: chain.slice(0, marker.depth),
      reason: describeMarker(marker),
    })),
  ];
}

/** The format's retention procedure, in which a branch's own settings replace the given ones, plus writers' markers. */
export function survivors(metadata: TableMetadata, retention: Retention, now: number): Survivors {
  const hasExpired = (ref: Ref): boolean =>
    ref.name !== MAIN && now - ref.snapshot.createdAt > (ref.maxRefAgeMs ?? maxRefAgeMs(metadata.properties));
  const refs = metadata.refs.filter((ref) => !hasExpired(ref));
  const claims = refs.flatMap((ref) => claimsOf(metadata, ref, retention, now));

  // Staged and rolled-back snapshots are on no branch, and go by age alone.
  const onBranches = new Set(refs.flatMap((ref) => (ref.isBranch ? ancestry(metadata, ref.snapshot) : [])));
  const young = [...metadata.snapshots.values()].filter(({ createdAt }) => now - createdAt <= retention.olderThanMs);
  const usual = new Set([
    ...young,
    ...recent(ancestry(metadata, metadata.head), retention.olderThanMs, retention.keepLast, now),
  ]);
  return {
    kept: new Set([
      ...claims.flatMap(({ snapshots }) => snapshots),
      ...young.filter((snapshot) => !onBranches.has(snapshot)),
    ]),
    expiredRefs: metadata.refs.filter(hasExpired),
    pins: [
      ...new Set(
        claims.filter(({ snapshots }) => snapshots.some((one) => !usual.has(one))).map(({ reason }) => reason),
      ),
    ],
  };
}
