import fc from 'fast-check';
import { RoaringBitmap32, roaringLibraryInitialize } from 'roaring-wasm';
import { beforeAll, expect, test } from 'vitest';
import { DamagedError } from '../../src/base/errors.js';
import { decodeRoaring64 } from '../../src/codecs/roaring.js';

beforeAll(() => roaringLibraryInitialize());

/** Frames CRoaring's 32-bit bitmaps as a 64-bit one. */
function encode(buckets, withRuns = false) {
  const count = Buffer.alloc(8);
  count.writeUInt32LE(buckets.length);
  const parts = buckets.flatMap(([key, values]) => {
    const bitmap = new RoaringBitmap32(values);
    if (withRuns) bitmap.optimize();
    const bytes = Buffer.from(bitmap.serialize(true));
    bitmap.dispose();
    return [Buffer.from(new Uint32Array([key]).buffer), bytes];
  });
  return Buffer.concat([count, ...parts]);
}

const stretch = fc
  .tuple(fc.oneof(fc.nat(600_000), fc.nat(2 ** 32 - 30_000)), fc.nat(9000), fc.integer({ min: 1, max: 3 }))
  .map(([start, length, step]) => Array.from({ length }, (_, index) => start + index * step));
const bucket = fc.array(stretch, { maxLength: 6 }).map((all) => [...new Set(all.flat())].sort((a, b) => a - b));

test('reads arrays, bitsets and runs as CRoaring writes them, in several buckets', () => {
  const property = fc.property(bucket, bucket, fc.boolean(), (low, high, withRuns) => {
    const expected = BigInt64Array.from([...low.map(BigInt), ...high.map((value) => (7n << 32n) + BigInt(value))]);
    const bytes = encode(
      [
        [0, low],
        [7, high],
      ],
      withRuns,
    );
    expect(Buffer.from(decodeRoaring64(bytes, expected.length).buffer).equals(Buffer.from(expected.buffer))).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});

test('rejects a bitmap that is cut short, too long, miscounted or out of order', () => {
  const bytes = encode([[0, [1, 2, 70_000]]]);
  for (let length = 0; length < bytes.length; length++) {
    expect(() => decodeRoaring64(bytes.subarray(0, length), 3)).toThrow(DamagedError);
  }
  expect(() => decodeRoaring64(Buffer.concat([bytes, Buffer.of(0)]), 3)).toThrow('stray bytes');
  expect(() => decodeRoaring64(bytes, 4)).toThrow('holds 3 values, not the 4');
  expect(() =>
    decodeRoaring64(
      encode([
        [1, [1]],
        [0, [1]],
      ]),
      2,
    ),
  ).toThrow('out of order');
  expect(() => decodeRoaring64(encode([[2 ** 31, [1]]]), 1)).toThrow('negative');
});
