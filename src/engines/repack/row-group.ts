// Loads slices of the inputs into shared memory, and has each column encoded as one chunk.
import { sumBy } from '../../base/collections.js';
import { type Chunk, Compression, type Leaf } from '../../codecs/parquet/index.js';
import type { RepackRequest } from '../../table/engine.js';
import { bloomSettingsOf } from '../columns/bloom.js';
import type { ChunkPlace, Encoded } from '../columns/jobs.js';
import type { Pool } from '../columns/pool.js';
import { countFrom } from '../columns/values.js';
import { int96Unit, type Wanted } from '../fit.js';
import { spanOf } from '../layout.js';
import { breathe, withFile } from '../scratch-file.js';
import type { Slice } from './slices.js';

const LIKE_DENSITY = 0.05;

const isWhole = ({ stored, from, to }: Slice): boolean =>
  stored.deleted.length === 0 && to - from === stored.group.rowCount;

function markKept({ stored: { deleted, position }, from, to }: Slice, keep: Uint8Array): void {
  keep.fill(0).fill(1, from, to);
  for (const each of deleted) keep[Number(each) - position] = 0;
}

/** Places come from the row map by ordinal, and owe nothing to how rows are dealt out. Gives their number. */
async function placeRows(slice: Slice, keep: Uint8Array | undefined, request: RepackRequest, into: Int32Array) {
  const { places } = request;
  const [first, count] = [slice.stored.ordinal + slice.from, slice.to - slice.from];
  if (typeof places === 'number') countFrom(first + places, into.subarray(0, count));
  else into.set(await places(first, count));
  if (!keep) return count;
  let kept = 0;
  for (let row = 0; row < count; row++) {
    into[kept] = into[row] as number;
    kept += keep[slice.from + row] as number;
  }
  return kept;
}

/**
 * Trials cost a narrow chunk more than its encoding. The last row group's result stands for a column whose inputs have
 * no dictionary either, and are about as dense as they were.
 */
function isAsBefore(before: Encoded | undefined, slices: readonly Slice[], leaf: number): boolean {
  if (!before?.wasKept) return false;
  const chunks = slices.map(({ stored }) => stored.group.chunks[leaf] as Chunk);
  const density = sumBy(chunks, ({ storedBytes }) => storedBytes) / sumBy(chunks, ({ valueCount }) => valueCount);
  const change = density / (before.chunk.storedBytes / before.chunk.valueCount);
  return Math.abs(change - 1) < LIKE_DENSITY && chunks.every(({ dictionaryBytes }) => dictionaryBytes === 0);
}

/** One for each leaf, or none if every row of the slices is deleted. `before` is the last row group. */
export function encodeRowGroup(
  pool: Pool,
  wanted: Wanted,
  slices: readonly Slice[],
  request: RepackRequest,
  before: readonly Encoded[],
) {
  const placeBytes = 4 * sumBy(slices, ({ from, to }) => to - from);
  const keepBytes = sumBy(slices, (slice) => (isWhole(slice) ? 0 : slice.stored.group.rowCount));
  const spans = slices.map(({ stored }) => spanOf(stored.group.chunks));
  const pageBytes = sumBy(spans, ({ length }) => length);
  return pool.withMemory(placeBytes + keepBytes + pageBytes, async (memory): Promise<Encoded[]> => {
    const places = new Int32Array(memory, 0, placeBytes / 4);
    const keep = new Uint8Array(memory, placeBytes, keepBytes);
    const bytes = Buffer.from(memory, placeBytes + keepBytes, pageBytes);
    const chunks = wanted.leaves.map((): ChunkPlace[] => []);
    let [byte, row, keepAt] = [0, 0, 0];
    for (const [index, slice] of slices.entries()) {
      const { source, fit, group } = slice.stored;
      const { rowCount } = group;
      const span = spans[index] as ReturnType<typeof spanOf>;
      withFile(source, (file) => file.read(span.start, span.length, bytes.subarray(byte)));
      const keepFrom = isWhole(slice) ? undefined : keepAt;
      const ownKeep = keepFrom === undefined ? undefined : keep.subarray(keepFrom, (keepAt += rowCount));
      if (ownKeep) markKept(slice, ownKeep);
      row += await placeRows(slice, ownKeep, request, places.subarray(row));
      group.chunks.forEach(({ start, storedBytes: length, compression }, leaf) => {
        const { node } = fit.schema.leaves[leaf] as Leaf;
        const int96 = int96Unit(node, (wanted.leaves[leaf] as Leaf).node);
        const definitionMap = fit.definitionMaps[leaf];
        chunks[leaf]?.push({
          start: byte + start - span.start,
          length,
          compression,
          rowCount,
          definitionMap,
          int96,
          keepFrom,
        });
      });
      byte += span.length;
      await breathe();
    }
    if (row === 0) return [];
    const jobs = wanted.columns.map((column, columnIndex) => ({
      kind: 'encode' as const,
      column,
      columnIndex,
      chunks: chunks[columnIndex] as ChunkPlace[],
      compression: Compression[request.codec],
      level: request.level,
      bloom: bloomSettingsOf(wanted.leaves[columnIndex] as Leaf, request.blooms),
      wasKept: isAsBefore(before[columnIndex], slices, columnIndex),
    }));
    return pool.run(jobs, { bytes, places, keep });
  });
}
