// The hybrid of run lengths and bit packing, for definition levels. They are below 256, so a run's value is one byte.
import { ByteReader, ByteWriter } from './bytes.js';

const bitWidth = (maxLevel: number): number => 32 - Math.clz32(maxLevel);

export function decodeLevels(bytes: Buffer, count: number, maxLevel: number): Uint8Array {
  const levels = new Uint8Array(count);
  const width = bitWidth(maxLevel);
  const reader = new ByteReader(bytes);
  for (let at = 0; at < count && width > 0;) {
    const header = reader.varint();
    if (header % 2 === 0) {
      levels.fill(reader.byte(), at, (at += header / 2));
      continue;
    }
    const end = Math.min(count, at + (header - 1) * 4);
    for (let bits = 0, held = 0; at < end; bits >>= width, held -= width) {
      if (held < width) {
        bits |= reader.byte() << held;
        held += 8;
      }
      levels[at++] = bits & ((1 << width) - 1);
    }
  }
  return levels;
}

function runLength(levels: Uint8Array, start: number, longest: number): number {
  const limit = Math.min(levels.length, start + longest);
  let end = start + 1;
  while (end < limit && levels[end] === levels[start]) end++;
  return end - start;
}

export function encodeRun(value: number, length: number): Buffer {
  const writer = new ByteWriter();
  writer.varint(length * 2);
  writer.byte(value);
  return writer.finish();
}

/** Shorter runs are cheaper packed. */
const SHORTEST_RUN = 24;

export function encodeLevels(levels: Uint8Array, maxLevel: number): Buffer {
  const width = bitWidth(maxLevel);
  const writer = new ByteWriter();
  for (let at = 0; at < levels.length;) {
    const run = runLength(levels, at, Infinity);
    if (run >= SHORTEST_RUN) {
      writer.bytes(encodeRun(levels[at] ?? 0, run));
      at += run;
      continue;
    }
    let end = at + 8;
    while (end < levels.length && runLength(levels, end, SHORTEST_RUN) < SHORTEST_RUN) end += 8;
    writer.varint((end - at) / 4 + 1);
    for (let bits = 0, held = 0; at < end; at++) {
      bits |= (levels[at] ?? 0) << held;
      for (held += width; held >= 8; held -= 8, bits >>= 8) writer.byte(bits & 255);
    }
  }
  return writer.finish();
}
