// Encodes batches as one chunk: under a dictionary until that is full, or all plain.
import { KiB, MiB } from '../../base/units.js';
import {
  bitWidth,
  type ChunkBuilder,
  type EncodedChunk,
  encodeHybrid,
  encodeLevels,
  encodeRun,
  Encoding,
  type Page,
  plainPage,
} from '../../codecs/parquet/index.js';
import { type Batch, LARGEST_PAGE_BYTES } from './batches.js';
import { copyValue, Dictionary } from './dictionary.js';
import { piecesOf } from './pieces.js';
import { addValues, emptyTally } from './tally.js';
import { Bytes, type Column, counting, Ints, isBoolean, keysAreValues, startOf } from './values.js';

const PAGE_ENTRIES = 2 ** 16;
const PAGE_BYTES = MiB;
/** A dictionary is closed after the batch that fills it, unless that makes it too large. */
const DICTIONARY_BYTES = { full: 14 * MiB, largest: 16 * MiB };
/** From so many values on, a dictionary must be saving room. Plain numbers compress well, so it must save more of theirs. */
const TRIAL_VALUES = 2 ** 14;
const DICTIONARY_SHARE = { numbers: 0.8, bytes: 0.95 };
/** A smaller page is worth merging even if that saves no room. */
const SMALLEST_KEPT_PAGE_BYTES = 16 * KiB;
const SAMPLE_BYTES = 128 * KiB;
const TOLERATED_GROWTH = 1.03;
const LEVEL_LENGTH_BYTES = 8;
const NOTHING = Buffer.alloc(0);

/** A thread writes one chunk at a time. */
const room = { repetitions: new Ints(), definitions: new Ints(), indexes: new Ints(), plain: new Bytes() };

export abstract class ChunkWriter {
  /** Of the page under way. */
  protected entryCount = 0;
  protected valueCount = 0;

  constructor(
    protected readonly column: Column,
    protected readonly builder: ChunkBuilder,
    readonly tally = emptyTally(),
  ) {}

  /** Gives the writer of the next batch, or undefined if this one gives up. */
  abstract add(batch: Batch, hasSameCodec: boolean): ChunkWriter | undefined;
  /** Undefined if this writer gives up. */
  abstract finish(): EncodedChunk | undefined;

  protected addLevels({ entryCount, valueCount, repetitions, definitions }: Batch): void {
    const [from, to] = [this.entryCount, this.entryCount + entryCount];
    if (repetitions) room.repetitions.reserve(to).set(repetitions.subarray(0, entryCount), from);
    // Definitions are kept from a page's first null on.
    const hadNulls = this.valueCount < from;
    if (hadNulls || valueCount < entryCount) {
      const levels = room.definitions.reserve(to).fill(this.column.maxDefinition, hadNulls ? from : 0, to);
      if (definitions) levels.set(definitions.subarray(0, entryCount), from);
    }
    this.entryCount = to;
    this.valueCount += valueCount;
    this.tally.nullCount += entryCount - valueCount;
  }

  /** Gives the compressed size. */
  protected endPage(encoding: number, values: Buffer): number {
    const { entryCount, column } = this;
    const levels = ({ array }: Ints, max: number) => encodeLevels(array, max, entryCount);
    const allDefined = column.maxDefinition === 0 ? NOTHING : encodeRun(column.maxDefinition, entryCount);
    const page: Page = {
      kind: 'data',
      valueCount: entryCount,
      encoding,
      repetitions: column.maxRepetition === 0 ? NOTHING : levels(room.repetitions, column.maxRepetition),
      definitions: this.valueCount < entryCount ? levels(room.definitions, column.maxDefinition) : allDefined,
      values,
    };
    const bytes = page.repetitions.length + page.definitions.length + values.length + LEVEL_LENGTH_BYTES;
    if (bytes > LARGEST_PAGE_BYTES) throw new Error(`a page of ${bytes} bytes could not be read back`);
    this.entryCount = this.valueCount = 0;
    return entryCount === 0 ? 0 : this.builder.add(page);
  }
}

export class DictionaryWriter extends ChunkWriter {
  private readonly dictionary = new Dictionary(this.column.width);
  private valuesSoFar = 0;

  private get pays(): boolean {
    const { count, byteLength, plainBytes } = this.dictionary;
    const encodedBytes = byteLength + (this.valuesSoFar * bitWidth(count)) / 8;
    return encodedBytes < DICTIONARY_SHARE[keysAreValues(this.column.width) ? 'numbers' : 'bytes'] * plainBytes;
  }

  add(batch: Batch): ChunkWriter | undefined {
    this.dictionary.translate(batch, room.indexes.reserve(this.valueCount + batch.valueCount), this.valueCount);
    this.addLevels(batch);
    this.valuesSoFar += batch.valueCount;
    const isFull = this.dictionary.byteLength > DICTIONARY_BYTES.full;
    if (this.dictionary.byteLength > DICTIONARY_BYTES.largest) return undefined;
    if ((isFull || this.valuesSoFar >= TRIAL_VALUES) && !this.pays) return undefined;
    if (isFull) return new PlainWriter(this.column, this.close(), this.tally);
    if (this.entryCount >= PAGE_ENTRIES) this.flush();
    return this;
  }

  finish(): EncodedChunk | undefined {
    return this.pays ? this.close().finish() : undefined;
  }

  private close(): ChunkBuilder {
    this.flush();
    const { values } = this.dictionary;
    addValues(this.tally, this.column, values, counting(values.count), values.count);
    this.builder.add({ ...plainPage('dictionary', values.count, values.bytes), encoding: Encoding.plainDictionary });
    return this.builder;
  }

  private flush(): void {
    const width = Math.max(1, bitWidth(Math.max(0, this.dictionary.count - 1)));
    const indexes = encodeHybrid(room.indexes.array, this.valueCount, width, 1);
    indexes[0] = width;
    this.endPage(Encoding.plainDictionary, indexes);
  }
}

/**
 * A whole plain page encodes to the very bytes that it came from. So pages are compressed afresh only until that has
 * gained next to nothing in all, and the others keep the compressed form that they have.
 */
export class PlainWriter extends ChunkWriter {
  private byteLength = 0;
  /** What the inputs of the page under way took. Infinite if one could not have been kept. */
  private storedBytes = 0;
  /** The compressed sizes of the pages that could have been kept. */
  private readonly compared = { stored: 0, afresh: 0 };
  keepsPages = false;

  add(batch: Batch, hasSameCodec: boolean): ChunkWriter {
    const { plain, values } = batch;
    addValues(this.tally, this.column, values, batch.indexes, batch.valueCount);
    const stored = hasSameCodec && values.bytes.length >= SMALLEST_KEPT_PAGE_BYTES ? plain?.stored : undefined;
    if (plain && stored && this.keepsPages) {
      this.flush();
      this.builder.addCompressed(plain, stored.body, stored.uncompressedBytes);
      this.tally.nullCount += batch.entryCount - batch.valueCount;
      return this;
    }
    for (const piece of piecesOf(batch, this.column.maxDefinition, PAGE_BYTES)) this.take(piece, stored?.body.length);
    return this;
  }

  finish(): EncodedChunk {
    this.flush();
    return this.builder.finish();
  }

  private take(batch: Batch, storedBytes = Infinity): void {
    this.append(batch);
    this.addLevels(batch);
    this.storedBytes += storedBytes;
    const { compared } = this;
    const couldBeKept = this.storedBytes < Infinity;
    const pageBytes = couldBeKept && compared.stored === 0 ? SAMPLE_BYTES : PAGE_BYTES;
    if (this.byteLength < pageBytes && this.entryCount < 2 * PAGE_ENTRIES) return;
    if (!couldBeKept) return void this.flush();
    compared.stored += this.storedBytes;
    compared.afresh += this.flush();
    this.keepsPages = compared.stored <= TOLERATED_GROWTH * compared.afresh;
  }

  private append({ values, indexes, valueCount, plain }: Batch): void {
    let at = this.byteLength;
    if (plain) {
      room.plain.reserve(at + values.bytes.length).set(values.bytes, at);
      at += values.bytes.length;
    } else {
      for (let value = 0; value < valueCount; value++) {
        const start = startOf(values, indexes[value] as number);
        const length = startOf(values, (indexes[value] as number) + 1) - start;
        copyValue(values, start, length, room.plain, at);
        at += length;
      }
    }
    this.byteLength = at;
  }

  private flush(): number {
    if (this.entryCount === 0) return 0;
    const values = room.plain.buffer.subarray(0, this.byteLength);
    this.byteLength = this.storedBytes = 0;
    return this.endPage(Encoding.plain, isBoolean(this.column) ? packBits(values) : values);
  }
}

function packBits(booleans: Buffer): Buffer {
  const bits = Buffer.alloc((booleans.length + 7) >> 3);
  for (let at = 0; at < booleans.length; at++) (bits[at >> 3] as number) |= (booleans[at] as number) << (at & 7);
  return bits;
}
