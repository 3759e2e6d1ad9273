// `FileMetaData`, read with bounds checks and written afresh. Numbers are the field ids of parquet.thrift.
import { sumBy } from '../../base/collections.js';
import { DamagedError, RefusalError } from '../../base/errors.js';
import { ByteReader, MalformedError } from './bytes.js';
import { encodeSchema, type Leaf, leavesOf, parseSchema, type SchemaNode } from './schema.js';
import { encodeStruct, List, readStruct, Struct, Wire } from './thrift.js';

export const MAGIC = Buffer.from('PAR1');
const ENCRYPTED_MAGIC = Buffer.from('PARE');
/** The footer's length, then the magic. */
const TRAILER_BYTES = 8;
const USUAL_FOOTER_BYTES = 4000;

export interface Statistics {
  readonly nullCount?: number;
  /** Plain-encoded, in the order of the column's logical type. */
  readonly min?: Buffer;
  readonly max?: Buffer;
  readonly minIsExact?: boolean;
  readonly maxIsExact?: boolean;
}

/** One column of one row group. */
export interface Chunk {
  readonly start: number;
  readonly storedBytes: number;
  /** From `start` to the first data page. */
  readonly dictionaryBytes: number;
  readonly uncompressedBytes: number;
  readonly valueCount: number;
  readonly compression: number;
  readonly encodings: readonly number[];
  readonly statistics?: Statistics;
}

export interface RowGroup {
  readonly rowCount: number;
  /** One for each leaf. */
  readonly chunks: readonly Chunk[];
}

interface Schema {
  readonly columns: readonly SchemaNode[];
  readonly leaves: readonly Leaf[];
}

export interface Footer {
  /** Files with identical schemas that are read one after another share this object. */
  readonly schema: Schema;
  /** Those that have rows. */
  readonly rowGroups: readonly RowGroup[];
  readonly rowCount: number;
  readonly properties: ReadonlyMap<string, string>;
  /** Where the pages end and the footer starts. */
  readonly offset: number;
}

let latest: { readonly encoded: Buffer; readonly schema: Schema } | undefined;

/** Neighbouring files nearly always have one schema, so the latest is kept. */
function schemaOf(elements: readonly Struct[]): Schema {
  const encoded = encodeStruct(new Struct().add(1, Wire.list, new List(Wire.struct, elements)));
  if (!latest?.encoded.equals(encoded)) {
    const columns = parseSchema(elements);
    latest = { encoded, schema: { columns, leaves: leavesOf(columns) } };
  }
  return latest.schema;
}

const parseStatistics = (statistics: Struct): Statistics => ({
  nullCount: statistics.int(3),
  max: statistics.bytes(5),
  min: statistics.bytes(6),
  maxIsExact: statistics.bool(7),
  minIsExact: statistics.bool(8),
});

function parseChunk(column: Struct, leaf: Leaf, rowCount: number, end: number): Chunk {
  const malformed = (what: string) => new MalformedError(`column ${leaf.path.join('.')} ${what}`);
  if (column.bytes(1)?.length) throw malformed('is kept in another file');
  const metadata = column.requiredStruct(3);
  const data = metadata.requiredInt(9);
  const dictionary = metadata.int(11) ?? 0;
  // Some writers say 0 for no dictionary.
  const start = dictionary > 0 && dictionary < data ? dictionary : data;
  const storedBytes = metadata.requiredInt(7);
  const valueCount = metadata.requiredInt(5);
  const statistics = metadata.struct(12);
  if (start < MAGIC.length || storedBytes <= 0 || data >= end || start + storedBytes > end) {
    throw malformed('lies outside the file');
  }
  if (metadata.int(1) !== leaf.node.physical) throw malformed('is not of the type that the schema gives');
  if (leaf.maxRepetition === 0 ? valueCount !== rowCount : valueCount < rowCount) {
    throw malformed(`has ${valueCount} values for ${rowCount} rows`);
  }
  return {
    start,
    storedBytes,
    dictionaryBytes: data - start,
    uncompressedBytes: metadata.requiredInt(6),
    valueCount,
    compression: metadata.requiredInt(4),
    encodings: metadata.ints(2),
    statistics: statistics && parseStatistics(statistics),
  };
}

function parseRowGroup(group: Struct, leaves: readonly Leaf[], end: number): RowGroup {
  const rowCount = group.requiredInt(3);
  const columns = group.structs(1);
  if (rowCount < 0 || columns.length !== leaves.length) throw new MalformedError('a row group does not fit the schema');
  return { rowCount, chunks: leaves.map((leaf, index) => parseChunk(columns[index] as Struct, leaf, rowCount, end)) };
}

const damaged = (location: string, why: string) => new DamagedError(`${location} is not a valid Parquet file: ${why}`);
const encrypted = (location: string) => new RefusalError(`${location} is encrypted, which Dredge does not support`);

/** With the trailer. */
function footerLength(tail: Buffer, fileBytes: number, location: string): number {
  const magic = tail.subarray(-MAGIC.length);
  if (magic.equals(ENCRYPTED_MAGIC)) throw encrypted(location);
  if (tail.length < TRAILER_BYTES || !magic.equals(MAGIC)) throw damaged(location, 'it does not end in PAR1');
  const length = tail.readUInt32LE(tail.length - TRAILER_BYTES) + TRAILER_BYTES;
  if (length > fileBytes - MAGIC.length) throw damaged(location, 'its footer is longer than the file');
  return length;
}

/** Anything whose bytes can be read at once: an open local file, or a buffer. */
export interface RandomAccess {
  readonly size: number;
  read(start: number, length: number): Buffer;
}

/** Throws `DamagedError`, naming `location`, unless every chunk lies within the file and fits the schema. */
export function readFooter(source: RandomAccess, location: string): Footer {
  const last = (length: number) => source.read(source.size - length, length);
  const guess = last(Math.min(source.size, USUAL_FOOTER_BYTES));
  const length = footerLength(guess, source.size, location);
  const tail = length <= guess.length ? guess : last(length);
  const offset = source.size - length;
  try {
    const file = readStruct(new ByteReader(tail.subarray(-length, -TRAILER_BYTES)));
    if (file.has(8)) throw encrypted(location);
    const schema = schemaOf(file.structs(2));
    const rowGroups = file
      .structs(4)
      .filter((group) => group.int(3) !== 0)
      .map((group) => parseRowGroup(group, schema.leaves, offset));
    const rowCount = sumBy(rowGroups, (group) => group.rowCount);
    // Some old writers left the total at 0.
    const declared = file.requiredInt(3) || rowCount;
    if (declared !== rowCount) throw new MalformedError(`it declares ${declared} rows and holds ${rowCount}`);
    const properties = new Map(file.structs(5).map((pair) => [String(pair.bytes(1)), String(pair.bytes(2) ?? '')]));
    return { schema, rowGroups, rowCount, properties, offset };
  } catch (error) {
    throw error instanceof MalformedError ? damaged(location, error.message) : error;
  }
}

const encodeStatistics = (statistics: Statistics): Struct =>
  new Struct()
    .add(3, Wire.i64, statistics.nullCount)
    .add(5, Wire.binary, statistics.max)
    .add(6, Wire.binary, statistics.min)
    .add(7, Wire.bool, statistics.maxIsExact)
    .add(8, Wire.bool, statistics.minIsExact);

function encodeChunk(chunk: Chunk, physical: number | undefined, path: List | undefined): Struct {
  const metadata = new Struct()
    .add(1, Wire.i32, physical)
    .add(2, Wire.list, new List(Wire.i32, chunk.encodings))
    .add(3, Wire.list, path)
    .add(4, Wire.i32, chunk.compression)
    .add(5, Wire.i64, chunk.valueCount)
    .add(6, Wire.i64, chunk.uncompressedBytes)
    .add(7, Wire.i64, chunk.storedBytes)
    .add(9, Wire.i64, chunk.start + chunk.dictionaryBytes)
    .add(11, Wire.i64, chunk.dictionaryBytes > 0 ? chunk.start : undefined)
    .add(12, Wire.struct, chunk.statistics && encodeStatistics(chunk.statistics));
  return new Struct().add(2, Wire.i64, 0).add(3, Wire.struct, metadata);
}

/** All that follows a file's last page. */
export function encodeFooter(columns: readonly SchemaNode[], rowGroups: readonly RowGroup[], writer: string): Buffer {
  const structs = (items: readonly Struct[]) => new List(Wire.struct, items);
  const leaves = leavesOf(columns);
  const names = leaves.map(({ path }) => path.map((name) => Buffer.from(name)));
  const paths = names.map((path) => new List(Wire.binary, path));
  const encodeRowGroup = ({ rowCount, chunks }: RowGroup) => {
    const encoded = chunks.map((chunk, index) => encodeChunk(chunk, leaves[index]?.node.physical, paths[index]));
    const uncompressedBytes = sumBy(chunks, (chunk) => chunk.uncompressedBytes);
    const storedBytes = sumBy(chunks, (chunk) => chunk.storedBytes);
    return new Struct()
      .add(1, Wire.list, structs(encoded))
      .add(2, Wire.i64, uncompressedBytes)
      .add(3, Wire.i64, rowCount)
      .add(5, Wire.i64, chunks[0]?.start)
      .add(6, Wire.i64, storedBytes);
  };
  const rowCount = sumBy(rowGroups, (group) => group.rowCount);
  const typeDefinedOrder = new Struct().add(1, Wire.struct, new Struct());
  const body = encodeStruct(
    new Struct()
      .add(1, Wire.i32, 1)
      .add(2, Wire.list, structs(encodeSchema(columns)))
      .add(3, Wire.i64, rowCount)
      .add(4, Wire.list, structs(rowGroups.map(encodeRowGroup)))
      .add(6, Wire.binary, Buffer.from(writer))
      .add(7, Wire.list, structs(leaves.map(() => typeDefinedOrder))),
  );
  const length = Buffer.alloc(4);
  length.writeUInt32LE(body.length);
  return Buffer.concat([body, length, MAGIC]);
}
