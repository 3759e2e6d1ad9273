// The merged dictionary of a new chunk. A value enters when a row first uses it, so deleted rows leave no trace in it.
import { viewOf } from '../../codecs/parquet/index.js';
import type { Batch } from './batches.js';
import { Bytes, counting, Ints, keysAreValues, startOf, type Values } from './values.js';

const FIRST_SLOTS = 1024;
/** A slot is a key's first word; its second, or for hashed values where their bytes start; and the entry plus one. */
const SLOT_WORDS = 3;
/** A larger table misses the processor's caches. */
const MOST_CACHED_SLOTS = 2 ** 14;
const FETCHED_AT_ONCE = 128;
const UNSEEN = -1;

/** A thread builds one dictionary at a time. */
const room = {
  slots: new Ints(),
  oldSlots: new Ints(),
  keys: new Ints(),
  starts: new Ints(),
  bytes: new Bytes(),
  /** The entry of each value of the input's dictionary, and the values that are yet to get one. */
  known: new Ints(),
  wanted: new Ints(),
  /** Only keeps the compiler from dropping loads. */
  fetched: new Int32Array(1),
};

/** `high` is 0 for hashed values, whose slots do not keep it. */
const slotOf = (low: number, high: number, shift: number): number =>
  Math.imul(low ^ Math.imul(high ^ (low >>> 15), 0x85ebca77 | 0), 0x9e3779b1 | 0) >>> shift;

function areEqual(first: DataView, a: number, second: DataView, b: number, length: number): boolean {
  let difference = 0;
  if (length < 4) {
    for (let at = 0; at < length; at++) difference |= first.getUint8(a + at) ^ second.getUint8(b + at);
    return difference === 0;
  }
  const last = length - 4;
  for (let at = 0; at < last; at += 4) difference |= first.getInt32(a + at, true) ^ second.getInt32(b + at, true);
  return difference === 0 && first.getInt32(a + last, true) === second.getInt32(b + last, true);
}

/** For a few bytes, a loop is quicker than a call into the runtime. */
export function copyValue(from: Values, start: number, length: number, to: Bytes, at: number): void {
  const buffer = to.reserve(at + length);
  if (length > 256) return buffer.set(from.bytes.subarray(start, start + length), at);
  const [source, target] = [from.view, to.view];
  let done = 0;
  for (; done + 4 <= length; done += 4) target.setInt32(at + done, source.getInt32(start + done, true), true);
  for (; done < length; done++) target.setUint8(at + done, source.getUint8(start + done));
}

/** Lists the indexes that have no entry yet, each once. */
function findUnseen(indexes: Int32Array, count: number, known: Int32Array, wanted: Int32Array): number {
  let found = 0;
  for (let at = 0; at < count; at++) {
    const index = indexes[at] as number;
    if (known[index] !== UNSEEN) continue;
    wanted[found++] = index;
    known[index] = 0;
  }
  return found;
}

function gather(indexes: Int32Array, count: number, known: Int32Array, into: Int32Array): void {
  for (let at = 0; at < count; at++) into[at] = known[indexes[at] as number] as number;
}

export class Dictionary {
  count = 0;
  byteLength = 0;
  /** What the values that were looked up would take as plain. */
  plainBytes = 0;
  private slotCount = 0;
  private shift = 0;
  /** All ones where keys are the values themselves, and else 0. */
  private readonly exact: number;
  /** The input dictionary that `room.known` is about. */
  private source: Values | undefined;

  constructor(private readonly width: number) {
    this.exact = keysAreValues(width) ? -1 : 0;
    room.starts.array[0] = 0;
    this.spread(FIRST_SLOTS);
  }

  get values(): Values {
    const { count, width } = this;
    const bytes = room.bytes.buffer.subarray(0, this.byteLength);
    return { bytes, view: viewOf(bytes), count, width, starts: room.starts.array, keys: room.keys.array };
  }

  /** Writes the entry of each of the batch's values, from `at` on. */
  translate({ values, indexes, valueCount, plain }: Batch, into: Int32Array, at: number): void {
    if (valueCount === 0) return;
    const known = room.known.reserve(values.count);
    if (values !== this.source) known.fill(UNSEEN, 0, values.count);
    this.source = values;
    const wanted = plain ? counting(valueCount) : room.wanted.reserve(valueCount);
    const count = plain ? valueCount : findUnseen(indexes, valueCount, known, wanted);
    for (let from = 0; from < count; from += FETCHED_AT_ONCE) {
      const to = Math.min(count, from + FETCHED_AT_ONCE);
      this.reserve(to - from, values.bytes.length);
      if (this.slotCount > MOST_CACHED_SLOTS) this.fetch(values.keys, wanted, from, to);
      this.resolve(values, wanted, from, to, known);
    }
    if (plain) into.set(known.subarray(0, valueCount), at);
    else gather(indexes, valueCount, known, into.subarray(at));
    this.plainBytes += Math.round((valueCount * values.bytes.length) / values.count);
  }

  private reserve(entries: number, bytes: number): void {
    room.starts.reserve(this.count + entries + 1);
    room.keys.reserve(2 * (this.count + entries));
    room.bytes.reserve(this.byteLength + bytes + 64);
    if (2 * (this.count + entries) > this.slotCount) this.spread(this.slotCount * (this.slotCount < 2 ** 18 ? 4 : 2));
  }

  /** Loads that do not wait for each other miss the cache together, where `resolve` would miss it in turn. */
  private fetch(keys: Int32Array, wanted: Int32Array, from: number, to: number): void {
    const { shift, exact } = this;
    const slots = room.slots.array;
    const bytes = room.bytes.buffer;
    let sum = 0;
    for (let at = from; at < to; at++) {
      const key = 2 * (wanted[at] as number);
      const slot = SLOT_WORDS * slotOf(keys[key] as number, (keys[key + 1] as number) & exact, shift);
      const start = (slots[slot + 1] as number) & ~exact;
      sum ^= (bytes[start] as number) ^ (bytes[start + 40] as number);
    }
    room.fetched[0] = sum;
  }

  private resolve(values: Values, wanted: Int32Array, from: number, to: number, known: Int32Array): void {
    const { shift, exact, slotCount } = this;
    const { keys, view } = values;
    const slots = room.slots.array;
    const own = room.bytes.view;
    for (let at = from; at < to; at++) {
      const index = wanted[at] as number;
      const low = keys[2 * index] as number;
      const high = (keys[2 * index + 1] as number) & exact;
      const start = startOf(values, index);
      const length = startOf(values, index + 1) - start;
      let slot = slotOf(low, high, shift);
      for (; slots[SLOT_WORDS * slot + 2] !== 0; slot = (slot + 1) & (slotCount - 1)) {
        if (slots[SLOT_WORDS * slot] !== low) continue;
        const second = slots[SLOT_WORDS * slot + 1] as number;
        // Equal hashes are never taken for equal values. Bytes of varying length start with it, so no prefix matches.
        if (exact === 0 ? areEqual(own, second, view, start, length) : second === high) break;
      }
      if (slots[SLOT_WORDS * slot + 2] === 0) this.insert(values, index, SLOT_WORDS * slot);
      known[index] = (slots[SLOT_WORDS * slot + 2] as number) - 1;
    }
  }

  private insert(values: Values, index: number, at: number): void {
    const entry = this.count++;
    const start = startOf(values, index);
    const length = startOf(values, index + 1) - start;
    const slots = room.slots.array;
    const keys = room.keys.array;
    slots[at] = keys[2 * entry] = values.keys[2 * index] as number;
    keys[2 * entry + 1] = values.keys[2 * index + 1] as number;
    slots[at + 1] = this.exact === 0 ? this.byteLength : (keys[2 * entry + 1] as number);
    slots[at + 2] = entry + 1;
    copyValue(values, start, length, room.bytes, this.byteLength);
    room.starts.array[entry + 1] = this.byteLength += length;
  }

  /** Old slots are visited in order, which fills the new ones nearly in order too. */
  private spread(slotCount: number): void {
    [room.oldSlots, room.slots] = [room.slots, room.oldSlots];
    const slots = room.slots.reserve(SLOT_WORDS * slotCount).fill(0, 0, SLOT_WORDS * slotCount);
    this.shift = Math.clz32(slotCount) + 1;
    moveSlots(room.oldSlots.array, this.slotCount, slots, this.shift, this.exact);
    this.slotCount = slotCount;
  }
}

function moveSlots(old: Int32Array, oldCount: number, slots: Int32Array, shift: number, exact: number): void {
  for (let at = 0; at < SLOT_WORDS * oldCount; at += SLOT_WORDS) {
    if (old[at + 2] === 0) continue;
    let slot = slotOf(old[at] as number, (old[at + 1] as number) & exact, shift);
    while (slots[SLOT_WORDS * slot + 2] !== 0) slot = (slot + 1) & (-1 >>> shift);
    for (let word = 0; word < SLOT_WORDS; word++) slots[SLOT_WORDS * slot + word] = old[at + word] as number;
  }
}
