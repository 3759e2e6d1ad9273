import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { writeRowMap } from '../../src/maintenance/compaction/row-map-writer.js';
import { placesOf, Remapper } from '../../src/maintenance/compaction/row-map.js';
import { openStorage } from '../../src/storage/index.js';
import { scratchFolder } from '../support/scratch.js';

const storage = openStorage();
const range = (count) => Array.from({ length: count }, (_, index) => index);
const positions = (numbers) => BigInt64Array.from(numbers, BigInt);

/** `order` lists the ordinals as they were written. Windows are small, so that there are several. */
function mapOf(storedRowCounts, deleted, order) {
  const folder = scratchFolder();
  const ordinalsPath = order && join(folder, 'ordinals');
  if (order) writeFileSync(ordinalsPath, Int32Array.from(order));
  const sources = deleted.map((own) => ({ deletedPositions: positions(own) }));
  return writeRowMap({ sources, storedRowCounts, ordinalsPath }, join(folder, 'map'), 2048);
}

test('every row is found where it was written, and a row that was left out nowhere', async () => {
  const inputs = fc.array(fc.record({ count: fc.nat(3000), step: fc.constantFrom(1, 2, 7, 1024, 0) }), {
    minLength: 1,
    maxLength: 4,
  });
  const property = fc.asyncProperty(inputs, fc.boolean(), fc.nat(), async (files, isSorted, seed) => {
    const rows = files.flatMap(({ count, step }, input) =>
      range(count).map((position) => ({ input, position, isDeleted: position % step === 0 })),
    );
    const live = range(rows.length).filter((ordinal) => !rows[ordinal].isDeleted);
    const order = isSorted ? live.toSorted((a, b) => ((a * 7919 + seed) % 1009) - ((b * 7919 + seed) % 1009)) : live;
    const byInput = (chosen) =>
      files.map((_, index) => chosen.filter(({ input }) => input === index).map((row) => row.position));
    const counts = files.map(({ count }) => count);
    const map = await mapOf(counts, byInput(rows.filter((row) => row.isDeleted)), isSorted ? order : undefined);
    const cut = seed % (order.length + 1);
    const outputs = [order.slice(0, cut), order.slice(cut)];
    const isAsked = (ordinal) => (ordinal + seed) % 5 === 0;

    const remapper = new Remapper(
      map,
      outputs.map(({ length }) => length),
      storage,
    );
    const found = await remapper.remap(byInput(rows.filter((_, ordinal) => isAsked(ordinal))).map(positions));

    expect(found.map(String)).toEqual(outputs.map((own) => String(range(own.length).filter((at) => isAsked(own[at])))));
    if (!map.blocks) return;
    const places = await placesOf(map, storage)(0, rows.length);
    expect(String(order.map((ordinal) => places[ordinal]))).toBe(String(range(order.length)));
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test('a map is read only where it is asked about, and once', async () => {
  const count = 100_000;
  const map = await mapOf([count], [[]], range(count).reverse());
  const stored = { ...map, blocks: { ...map.blocks, at: { location: map.blocks.at.path } } };
  const reads = [];
  const watched = { ...storage, read: (location, part) => (reads.push(part.length), storage.read(location, part)) };
  const remapper = new Remapper(stored, [count], watched);

  for (const attempt of [1, 2]) {
    expect(await remapper.remap([positions([attempt, count - 1])])).toEqual([positions([0, count - 1 - attempt])]);
  }
  expect(reads).toEqual([3076, 3076]);
});

test('a position beyond its input, or a map of a later version, is not guessed at', async () => {
  const map = await mapOf([2, 2], [[], []]);
  const remap = (used, asked) => new Remapper(used, [4], storage).remap([positions(asked), positions([])]);
  await expect(remap(map, [2])).rejects.toThrow(/row 2 of an input with 2 rows/);
  await expect(remap({ ...map, version: 2 }, [0])).rejects.toThrow(/version 2/);
});
