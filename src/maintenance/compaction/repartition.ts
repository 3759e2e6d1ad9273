// Moves rows to the table's current partitioning. The format alone says where a row belongs.
import { isDeepStrictEqual } from 'node:util';
import { getOrCreate, sumBy } from '../../base/collections.js';
import { RefusalError } from '../../base/errors.js';
import type { RowNumbers, RowSet } from '../../table/engine.js';
import type { NewPartition } from '../../table/files.js';
import type { Scalar } from '../../table/schema.js';
import type { Partitioning } from '../../table/table.js';
import { failVerification } from './verify.js';

/** A row's part takes two bytes. */
const MOST_PARTITIONS = 2 ** 16;

export interface Assignment {
  readonly parts: RowNumbers;
  /** By part. */
  readonly partitions: readonly NewPartition[];
}

function scanPartitions(
  rows: RowSet,
  partitioning: Partitioning,
  visit: (partition: NewPartition, ordinal: number) => void,
): Promise<void> {
  let last: { values: (Scalar | null)[]; partition: NewPartition } | undefined;
  return rows.scan(partitioning.sourceIds, (values, ordinal) => {
    if (!last || !isDeepStrictEqual(values, last.values))
      last = { values, partition: partitioning.partitionOf(values) };
    visit(last.partition, ordinal);
  });
}

export async function assignPartitions(rows: RowSet, partitioning: Partitioning): Promise<Assignment> {
  const parts = new Uint16Array(sumBy(rows.storedRowCounts, (count) => count));
  const partitions: NewPartition[] = [];
  const partsByKey = new Map<string, number>();
  await scanPartitions(rows, partitioning, (partition, ordinal) => {
    parts[ordinal] = getOrCreate(partsByKey, partition.key, () => partitions.push(partition) - 1);
    if (partitions.length <= MOST_PARTITIONS) return;
    throw new RefusalError(`its rows fall into over ${MOST_PARTITIONS} partitions of the table's current partitioning`);
  });
  return {
    partitions,
    parts: (first, count) => Promise.resolve(Int32Array.from(parts.subarray(first, first + count))),
  };
}

/** Readers skip files by their partition, so a row in the wrong one is as good as lost. */
export async function verifyPartition(
  output: RowSet,
  partitioning: Partitioning,
  named: NewPartition | undefined,
): Promise<void> {
  if (!named) failVerification('an output names no partition');
  await scanPartitions(output, partitioning, ({ key, label }) => {
    if (key !== named.key) failVerification(`an output for the partition ${named.label} holds a row of ${label}`);
  });
}
