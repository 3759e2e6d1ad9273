import type { JsonObject } from '../base/json.js';
import type { PrimitiveType } from './schema.js';

export type RecordPrimitive = PrimitiveType & {
  readonly kind: Exclude<PrimitiveType['kind'], 'time' | 'uuid' | 'fixed'>;
};

/** Every field is optional. A struct has at least one field, and a map's keys are strings. */
export type RecordType =
  | RecordPrimitive
  | { readonly kind: 'struct'; readonly fields: RecordFields }
  | { readonly kind: 'list'; readonly element: RecordType }
  | { readonly kind: 'map'; readonly value: RecordType };

export type RecordFields = Readonly<Record<string, RecordType>>;

/**
 * The fields to read. `true` takes a field whole, and a nested projection takes part of a struct. `text` gives a struct
 * as JSON text in which every primitive is a string, so that none is rounded and parsing can wait; lists, maps and
 * binaries in it are left out. Fields that the file lacks are left out too.
 */
export interface Projection {
  readonly [name: string]: true | 'text' | Projection;
}

/**
 * Local Parquet files of nested records, such as a table format's checkpoints. Records are JSON: structs and maps are
 * objects, and integers past 2^53 are bigints.
 */
export interface ParquetRecords {
  /**
   * Streams batches, skipping records in which every projected top-level field is null. Throws `DamagedError` for a
   * file that is not readable Parquet.
   */
  read(path: string, projection: Projection): AsyncIterable<readonly JsonObject[]>;
  /**
   * Keys that `fields` does not name are dropped. Any primitive may be given as text: ISO 8601 for dates and times,
   * `\xHH` for each byte of a binary. The caller owns the folder of `path`, which may be used for scratch files.
   */
  write(path: string, fields: RecordFields, batches: AsyncIterable<readonly JsonObject[]>): Promise<void>;
  close(): Promise<void>;
}
