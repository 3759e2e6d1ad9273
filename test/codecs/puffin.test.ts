import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeVector, encodePuffin, encodeVector } from '../../src/codecs/puffin.js';
import { unionOf, without } from '../../src/table/positions.js';

const run = (start, length) => BigInt64Array.from({ length }, (_, index) => start + BigInt(index));
const positions = fc
  .array(fc.tuple(fc.constantFrom(0n, 65_530n, 2n ** 32n - 3n, 2n ** 40n), fc.constantFrom(1, 7, 4096, 4097)), {
    maxLength: 3,
  })
  .map((runs) => unionOf(runs.map(([start, length]) => run(start, length))));

test('a vector gives back its positions, across containers of every kind', () => {
  const roundTrip = fc.property(positions, (some) => {
    expect(decodeVector(encodeVector(some), some.length).join()).toBe(some.join());
  });
  fc.assert(roundTrip, { seed: 1, numRuns: 40 });
});

test('positions out of order are not encoded', () => {
  expect(() => encodeVector(BigInt64Array.of(2n, 1n))).toThrow('ascending');
});

test("a file's footer says where each vector is", () => {
  const vectors = [
    { dataFile: 'a', positions: run(0n, 3) },
    { dataFile: 'b', positions: without(run(5n, 3), run(6n, 1)) },
  ];
  const { bytes } = encodePuffin(vectors);
  const { blobs } = JSON.parse(bytes.subarray(-12 - bytes.readInt32LE(bytes.length - 12), -12).toString());
  const found = blobs.map(({ offset, length, properties }) => ({
    dataFile: properties['referenced-data-file'],
    positions: decodeVector(bytes.subarray(offset, offset + length), Number(properties.cardinality)),
  }));
  expect(found).toEqual([vectors[0], { dataFile: 'b', positions: BigInt64Array.of(5n, 7n) }]);
});
