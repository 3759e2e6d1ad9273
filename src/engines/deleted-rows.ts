// The positions of a source's deleted rows.
import { DamagedError } from '../base/errors.js';
import type { RowSource } from '../table/engine.js';

export function checkDeletes({ deletedPositions = new BigInt64Array(), location }: RowSource, rowCount: number): void {
  let previous = -1n;
  for (const position of deletedPositions) {
    if (position <= previous || position >= rowCount) {
      throw new DamagedError(`${location} has ${rowCount} rows, and a delete at ${position} is out of range or order`);
    }
    previous = position;
  }
}

function countBelow(ascending: BigInt64Array, limit: number): number {
  let [low, high] = [0, ascending.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((ascending[middle] as bigint) < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Those in the row group that starts at `firstRow`. */
export const deletedAmong = (positions: BigInt64Array, firstRow: number, rowCount: number): BigInt64Array =>
  positions.subarray(countBelow(positions, firstRow), countBelow(positions, firstRow + rowCount));
