import type { JsonObject } from '../../base/json.js';
import { longOf, numberOf, objectOf, objectsIn, textsOf } from './json-values.js';
import type { MetadataChange, StoredMetadata, Update } from './metadata-store.js';

const DEFAULT_PREVIOUS_VERSIONS = 100;

/**
 * The content of the next metadata file, for stores that swap whole files. Keys that no update names are carried over.
 * The change's requirements hold for `base`, so swapping only from `base` enforces them.
 */
export function applyChange(base: StoredMetadata, change: MetadataChange, now: number): JsonObject {
  const addedAt = change.updates.map((update) =>
    update.action === 'add-snapshot' ? (numberOf(update.snapshot['timestamp-ms']) ?? 0) : 0,
  );
  const updatedAt = addedAt.reduce((a, b) => Math.max(a, b), Math.max(now, lastUpdated(base.json)));
  const next = { ...base.json, 'last-updated-ms': updatedAt, 'metadata-log': nextMetadataLog(base) };
  return change.updates.reduce<JsonObject>((json, update) => ({ ...json, ...changedKeys(json, update) }), next);
}

const lastUpdated = (json: JsonObject): number => numberOf(json['last-updated-ms']) ?? 0;

function nextMetadataLog({ json, location }: StoredMetadata): JsonObject[] {
  const log = objectsIn(json['metadata-log']);
  if (location === undefined) return log;
  const limit = Number(textsOf(json.properties)['write.metadata.previous-versions-max'] ?? NaN);
  const kept = Number.isInteger(limit) ? Math.max(1, limit) : DEFAULT_PREVIOUS_VERSIONS;
  return [...log, { 'timestamp-ms': lastUpdated(json), 'metadata-file': location }].slice(-kept);
}

function changedKeys(json: JsonObject, update: Update): JsonObject {
  switch (update.action) {
    case 'add-snapshot': {
      const sequenceNumber = update.snapshot['sequence-number'];
      return {
        snapshots: [...objectsIn(json.snapshots), update.snapshot],
        ...(sequenceNumber !== undefined && { 'last-sequence-number': sequenceNumber }),
      };
    }
    case 'set-snapshot-ref': {
      const { action, 'ref-name': name, ...ref } = update;
      const refs = { ...objectOf(json.refs) };
      refs[name] = { ...objectOf(refs[name]), ...ref };
      return { refs, ...(name === 'main' && movedMain(json, ref['snapshot-id'])) };
    }
    case 'remove-snapshot-ref':
      return {
        refs: Object.fromEntries(Object.entries(objectOf(json.refs)).filter(([name]) => name !== update['ref-name'])),
      };
    case 'remove-snapshots':
      return withoutSnapshots(json, new Set(update['snapshot-ids']));
    case 'remove-statistics':
      return withoutEntries(json, 'statistics', new Set([update['snapshot-id']]));
    case 'remove-partition-statistics':
      return withoutEntries(json, 'partition-statistics', new Set([update['snapshot-id']]));
  }
}

function movedMain(json: JsonObject, id: bigint): JsonObject {
  const snapshot = objectsIn(json.snapshots).findLast((candidate) => longOf(candidate['snapshot-id']) === id);
  const log = objectsIn(json['snapshot-log']);
  const createdAt = numberOf(snapshot?.['timestamp-ms']) ?? 0;
  // A new snapshot is logged at its own time, so that travelling to that time finds it. An old one is a rollback.
  const isNew = createdAt > (numberOf(log.at(-1)?.['timestamp-ms']) ?? 0);
  const entry = { 'timestamp-ms': isNew ? createdAt : lastUpdated(json), 'snapshot-id': id };
  return { 'current-snapshot-id': id, 'snapshot-log': [...log, entry] };
}

function withoutEntries(json: JsonObject, key: string, ids: ReadonlySet<bigint | undefined>): JsonObject {
  if (json[key] === undefined) return {};
  return { [key]: objectsIn(json[key]).filter((entry) => !ids.has(longOf(entry['snapshot-id']))) };
}

/** The log loses everything up to its last gap: time travel into a gap must fail, not find an older state. */
function withoutSnapshots(json: JsonObject, ids: ReadonlySet<bigint>): JsonObject {
  const remaining = withoutEntries(json, 'snapshots', ids);
  const kept = new Set(objectsIn(remaining.snapshots).map((snapshot) => longOf(snapshot['snapshot-id'])));
  const log = objectsIn(json['snapshot-log']);
  const lastGap = log.findLastIndex((entry) => !kept.has(longOf(entry['snapshot-id'])));
  return { ...remaining, 'snapshot-log': log.slice(lastGap + 1) };
}
