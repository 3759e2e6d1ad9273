// Where a file's bytes are, by its footer.
import { sumBy } from '../base/collections.js';
import type { Chunk, Leaf, RowGroup } from '../codecs/parquet/index.js';
import type { LocalOutput } from '../table/engine.js';

export const rowGroupBytes = ({ chunks }: RowGroup): number => sumBy(chunks, (chunk) => chunk.storedBytes);

/** The bytes from the first of the chunks to the end of the last. */
export function spanOf(chunks: readonly Chunk[]): { start: number; length: number } {
  const start = chunks.reduce((least, chunk) => Math.min(least, chunk.start), Infinity);
  return { start, length: chunks.reduce((most, chunk) => Math.max(most, chunk.start + chunk.storedBytes), 0) - start };
}

export function describe(
  path: string,
  sizeBytes: number,
  rowGroups: readonly RowGroup[],
  wanted: readonly Leaf[],
): LocalOutput {
  const leaves = new Map<number, { sizeBytes: number; valueCount: number }>();
  wanted.forEach(({ node }, index) => {
    if (node.fieldId === undefined) return;
    const total = (key: 'storedBytes' | 'valueCount') => sumBy(rowGroups, ({ chunks }) => chunks[index]?.[key] ?? 0);
    leaves.set(node.fieldId, { sizeBytes: total('storedBytes'), valueCount: total('valueCount') });
  });
  const splitOffsets = rowGroups.map(({ chunks }) => (chunks[0] as Chunk).start);
  return { path, sizeBytes, leaves, splitOffsets };
}
