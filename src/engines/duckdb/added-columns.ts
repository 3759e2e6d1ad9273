// Columns that staging adds to each row group, so that what differs from file to file needs no join: a constant costs
// a few dozen bytes, and deletes cost a bit per row.
import {
  type EncodedChunk,
  encodePages,
  encodeRun,
  Encoding,
  Physical,
  plainPage,
  Repetition,
  type SchemaNode,
  UNCOMPRESSED,
} from '../../codecs/parquet/index.js';
import type { RowNumbers } from '../../table/engine.js';
import type { PrimitiveType, Scalar } from '../../table/schema.js';
import { deletedAmong } from '../deleted-rows.js';
import { rawType, rawValue, WIDE_DECIMAL } from './shape.js';

const NUMBERS_PER_PAGE = 2 ** 18;

const PHYSICAL = {
  BOOLEAN: Physical.boolean,
  INTEGER: Physical.int32,
  BIGINT: Physical.int64,
  BLOB: Physical.bytes,
} as const;

export function addedColumn(name: string, type: PrimitiveType): SchemaNode {
  const raw = rawType(type);
  const common = { name, repetition: Repetition.optional, children: [] };
  if (raw !== WIDE_DECIMAL) return { ...common, physical: PHYSICAL[raw] };
  return { ...common, physical: Physical.fixed, length: 16, annotation: { kind: 'decimal', precision: 38, scale: 0 } };
}

function plainValue(value: Exclude<Scalar, string>, type: PrimitiveType): Buffer {
  const bytes = Buffer.alloc(16);
  if (value instanceof Uint8Array) return Buffer.concat([bytes.subarray(0, bytes.writeUInt32LE(value.length)), value]);
  switch (rawType(type)) {
    case 'INTEGER':
      return bytes.subarray(0, bytes.writeInt32LE(Number(value)));
    case 'BIGINT':
      return bytes.subarray(0, bytes.writeBigInt64LE(BigInt(value)));
    default:
      bytes.writeBigInt64BE(BigInt(value) >> 64n);
      bytes.writeBigUInt64BE(BigInt.asUintN(64, BigInt(value)), 8);
      return bytes;
  }
}

const bitmap = (rowCount: number, value: boolean): Buffer => Buffer.alloc(Math.ceil(rowCount / 8), value ? 255 : 0);

const present = (rowCount: number, values: Buffer) => ({
  ...plainPage('data', rowCount, values),
  definitions: encodeRun(1, rowCount),
});

export function constantChunk(value: Scalar | null, type: PrimitiveType, rowCount: number): EncodedChunk {
  if (value === null) {
    return encodePages([{ ...present(rowCount, Buffer.alloc(0)), definitions: encodeRun(0, rowCount) }], UNCOMPRESSED);
  }
  if (typeof value === 'boolean') return encodePages([present(rowCount, bitmap(rowCount, value))], UNCOMPRESSED);
  const indexes = Buffer.concat([Buffer.of(1), encodeRun(0, rowCount)]); // One bit wide, and all zero.
  const data = { ...present(rowCount, indexes), encoding: Encoding.rleDictionary };
  return encodePages([plainPage('dictionary', 1, plainValue(rawValue(value, type), type)), data], UNCOMPRESSED);
}

/** An `int` column with a number of its own for each row. */
export async function numbersChunk(numbers: RowNumbers, firstOrdinal: number, rowCount: number): Promise<EncodedChunk> {
  const pages = [];
  for (let done = 0; done < rowCount; done += NUMBERS_PER_PAGE) {
    const values = await numbers(firstOrdinal + done, Math.min(NUMBERS_PER_PAGE, rowCount - done));
    pages.push(present(values.length, Buffer.from(values.buffer, values.byteOffset, values.byteLength)));
  }
  return encodePages(pages, UNCOMPRESSED);
}

/** A boolean column that is true for the deleted rows of a row group. */
export function deletedChunk(positions: BigInt64Array, firstRow: number, rowCount: number): EncodedChunk {
  const bits = bitmap(rowCount, false);
  for (const position of deletedAmong(positions, firstRow, rowCount)) {
    const row = Number(position) - firstRow;
    bits[row >>> 3] = (bits[row >>> 3] ?? 0) | (1 << (row & 7));
  }
  return encodePages([present(rowCount, bits)], UNCOMPRESSED);
}
