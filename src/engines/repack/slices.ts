// Deals the inputs' rows out, in order, to the row groups that are written.
import { sumBy } from '../../base/collections.js';
import type { RowGroup } from '../../codecs/parquet/index.js';
import type { RowSource } from '../../table/engine.js';
import { deletedAmong } from '../deleted-rows.js';
import { type Fit, narrowed } from '../fit.js';
import type { Input } from '../inputs.js';
import { rowGroupBytes } from '../layout.js';

/** A smaller row group would be mostly headers. */
const FEWEST_ROWS = 2048;
/** Bounds the memory of rows that compress to nothing. */
const MOST_ROWS = 2 ** 22;
/** A row group may miss its size by this share, to end where an input's does. */
const SLACK = 0.02;

/** An input's row group that has live rows. */
export interface Stored {
  readonly source: RowSource;
  readonly fit: Fit;
  readonly group: RowGroup;
  /** Of its first row. */
  readonly ordinal: number;
  readonly position: number;
  /** Positions in the file. */
  readonly deleted: BigInt64Array;
  /** The stored bytes of live rows, for each stored row. */
  readonly rowWeight: number;
}

/** Stored rows `from` up to `to` of a row group. */
export interface Slice {
  readonly stored: Stored;
  readonly from: number;
  readonly to: number;
}

export const weightOf = (slices: readonly Slice[]): number =>
  sumBy(slices, ({ stored, from, to }) => (to - from) * stored.rowWeight);

const NONE = new BigInt64Array();

export function wholeSlices(inputs: readonly Input[]): Slice[] {
  const slices: Slice[] = [];
  let ordinal = 0;
  for (const input of inputs) {
    const [{ source }, footer] = [input, narrowed(input.footer, input.fit)];
    const all = source.deletedPositions ?? NONE;
    let position = 0;
    for (const group of footer.rowGroups) {
      const { rowCount } = group;
      const deleted = all === NONE ? NONE : deletedAmong(all, position, rowCount);
      const rowWeight = (rowGroupBytes(group) * (1 - deleted.length / rowCount)) / rowCount;
      const stored = { source, fit: input.fit, group, ordinal, position, deleted, rowWeight };
      if (deleted.length < rowCount) slices.push({ stored, from: 0, to: rowCount });
      position += rowCount;
      ordinal += rowCount;
    }
  }
  return slices;
}

/** Takes about `weight` off the front, from row groups of no more than about `mostBytes` in all. */
export function takeSlices(
  slices: readonly Slice[],
  weight: number,
  mostBytes: number,
): [taken: Slice[], rest: Slice[]] {
  let [rows, bytes, left] = [0, 0, weight];
  for (const [index, slice] of slices.entries()) {
    const { stored, from, to } = slice;
    const isFull = bytes >= mostBytes || rows >= MOST_ROWS || (rows >= FEWEST_ROWS && left < SLACK * weight);
    if (isFull) return [slices.slice(0, index), slices.slice(index)];
    const room = (share: number) => Math.max(FEWEST_ROWS - rows, Math.ceil((left + share * weight) / stored.rowWeight));
    if (to - from > room(SLACK)) {
      const cut = from + room(0);
      return [
        [...slices.slice(0, index), { stored, from, to: cut }],
        [{ stored, from: cut, to }, ...slices.slice(index + 1)],
      ];
    }
    rows += to - from;
    bytes += rowGroupBytes(stored.group);
    left -= (to - from) * stored.rowWeight;
  }
  return [[...slices], []];
}
