// Chunks that DuckDB would read wrongly or not at all are staged as new, uncompressed pages: INT96 timestamps, whose
// nanoseconds it drops and whose early days it misreads; Hadoop's LZ4; and fixed-length values split into byte streams.
import { DamagedError, DredgeError, messageOf, RefusalError } from '../../base/errors.js';
import {
  type Chunk,
  Compression,
  type EncodedChunk,
  encodePages,
  Encoding,
  type Leaf,
  loadCompressor,
  type Page,
  readPages,
  UNCOMPRESSED,
} from '../../codecs/parquet/index.js';

type Unit = 'micros' | 'nanos';

const JULIAN_EPOCH_DAY = 2_440_588;
const MICROS_PER_DAY = 86_400_000_000;
/** Within so many days of 1970, a double holds microseconds exactly. */
const EXACT_DAYS = 100_000;

/** Undefined if the unit cannot hold it. */
function wideTimestamp(days: number, nanos: bigint, unit: Unit): bigint | undefined {
  const total = BigInt(days) * 86_400_000_000_000n + nanos;
  if (unit === 'nanos') return BigInt.asIntN(64, total) === total ? total : undefined;
  if (total % 1000n !== 0n) return undefined;
  // Spark counts microseconds from the Julian epoch in 64 bits, which wrap for its last 6,000 years.
  const julian = total / 1000n + BigInt(JULIAN_EPOCH_DAY) * BigInt(MICROS_PER_DAY);
  const fits = [julian, total / 1000n].some((micros) => BigInt.asIntN(64, micros) === micros);
  return fits ? BigInt.asIntN(64, total / 1000n) : undefined;
}

function int96ToInt64(values: Buffer, unit: Unit, refuse: () => never): Buffer {
  const count = Math.floor(values.length / 12);
  const output = Buffer.allocUnsafe(count * 8);
  const from = new DataView(values.buffer, values.byteOffset, values.length);
  const to = new DataView(output.buffer, output.byteOffset, output.length);
  for (let index = 0; index < count; index++) {
    const days = from.getInt32(index * 12 + 8, true) - JULIAN_EPOCH_DAY;
    const microsOfDay = (from.getInt32(index * 12 + 4, true) * 2 ** 32 + from.getUint32(index * 12, true)) / 1000;
    const isOrdinary = Math.abs(days) < EXACT_DAYS && Math.abs(microsOfDay) < MICROS_PER_DAY;
    if (unit === 'micros' && isOrdinary && Number.isInteger(microsOfDay)) {
      const micros = days * MICROS_PER_DAY + microsOfDay;
      to.setUint32(index * 8, micros >>> 0, true);
      to.setInt32(index * 8 + 4, Math.floor(micros / 2 ** 32), true);
    } else {
      to.setBigInt64(index * 8, wideTimestamp(days, from.getBigInt64(index * 12, true), unit) ?? refuse(), true);
    }
  }
  return output;
}

export const holdsValues = (page: Page): boolean => page.kind === 'dictionary' || page.encoding === Encoding.plain;

export const needsTranscoding = (chunk: Chunk, leaf: Leaf, int96: Unit | undefined): boolean =>
  int96 !== undefined ||
  chunk.compression === Compression.lz4_hadoop ||
  (leaf.node.length !== undefined && chunk.encodings.includes(Encoding.byteStreamSplit));

function joinByteStreams(streams: Buffer, width: number): Buffer {
  const count = Math.floor(streams.length / width);
  return Buffer.alloc(count * width).map(
    (_, at) => streams[(at % width) * count + Math.floor(at / width)] ?? 0,
  ) as Buffer;
}

export async function transcode(
  bytes: Buffer,
  chunk: Chunk,
  leaf: Leaf,
  int96: Unit | undefined,
  location: string,
): Promise<EncodedChunk> {
  const column = leaf.path.join('.');
  const refuse = (): never => {
    throw new RefusalError(`${location} holds an INT96 timestamp in ${column} that ${int96} cannot hold exactly`);
  };
  const { length } = leaf.node;
  const convert = (page: Page): Page => {
    if (int96 && holdsValues(page)) return { ...page, values: int96ToInt64(page.values, int96, refuse) };
    if (!length || page.encoding !== Encoding.byteStreamSplit) return page;
    return { ...page, encoding: Encoding.plain, values: joinByteStreams(page.values, length) };
  };
  try {
    const pages = readPages(bytes, leaf, await loadCompressor(chunk.compression));
    const encoded = encodePages(Array.from(pages, convert), UNCOMPRESSED);
    if (encoded.chunk.valueCount !== chunk.valueCount) throw new Error('its pages do not hold the declared values');
    return encoded;
  } catch (error) {
    if (error instanceof DredgeError) throw error;
    throw new DamagedError(`${location} has an unreadable column ${column}: ${messageOf(error)}`, { cause: error });
  }
}
