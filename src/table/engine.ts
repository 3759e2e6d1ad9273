import type { FileStats, WrittenFile } from './files.js';
import type { Field, Scalar } from './schema.js';

/** The columns of a table's data files: what a rewrite reads and writes. */
export interface RowSchema {
  readonly fields: readonly Field[];
  /**
   * `id`: by `storedId` at every depth; a file with no ids at all is matched by `aliases`, and refused if no field has
   * any. `name`: by `aliases`, exactly or else ignoring case. List elements and map keys and values go by position.
   */
  readonly matchBy: 'id' | 'name';
}

/** A value that comes from the table's metadata rather than from the file. */
export interface Fill {
  readonly fieldId: number;
  readonly value: Scalar | null;
  /**
   * `absent`: where the file has no column with the field's id; it wins over aliases and defaults.
   * `null`: also where the stored value is null. `always`: whatever the file holds.
   */
  readonly when: 'absent' | 'null' | 'always';
  /** Adds the row's position in its file to `value`, as inherited row ids need. */
  readonly plusPosition?: boolean;
}

/** What turns a file's stored rows into the table's rows. */
export interface RowAdjustments {
  /** Zero-based over the whole file, ascending, with no repeats. */
  readonly deletedPositions?: BigInt64Array;
  readonly fills?: readonly Fill[];
}

export interface RowSource extends RowAdjustments {
  /** A Parquet file on a local disk. It is never changed. */
  readonly path: string;
  /** What messages call it. */
  readonly location: string;
}

export interface SortKey {
  readonly fieldId: number;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export type RowOrder =
  | { readonly kind: 'sort'; readonly keys: readonly SortKey[] }
  | { readonly kind: 'zorder'; readonly fieldIds: readonly number[] };

export const CODECS = ['uncompressed', 'snappy', 'gzip', 'zstd', 'lz4_raw', 'brotli'] as const;
export type Codec = (typeof CODECS)[number];

export interface ParquetSettings {
  readonly codec: Codec;
  readonly level?: number;
  /** An upper limit, in stored bytes. */
  readonly rowGroupBytes: number;
}

export interface WriteRequest extends ParquetSettings {
  /** Undefined keeps the order of the sources. */
  readonly order: RowOrder | undefined;
  readonly targetBytes: number;
  /** Called with the share done, from 0 to 1. */
  readonly onProgress?: (done: number) => void;
}

export interface LocalOutput extends Pick<WrittenFile, 'sizeBytes' | 'leaves' | 'splitOffsets'> {
  readonly path: string;
}

/** Equal for equal multisets of rows under one schema, however they are ordered or split into files. */
export interface Fingerprint {
  readonly rowCount: number;
  /** The plain sum of the rows' 64-bit hashes, so that fingerprints add up and repeated rows never cancel. */
  readonly hashSum: bigint;
}

export interface Measurement extends Fingerprint {
  readonly stats: FileStats;
}

/** The rows of some files, in the table's current schema, with their adjustments applied. */
export interface RowSet {
  /** Rows that the files' footers declare, deleted ones included, by source. */
  readonly storedRowCounts: readonly number[];
  fingerprint(): Promise<Fingerprint>;
  /** The fingerprint and exact statistics, in one pass. */
  measure(): Promise<Measurement>;
  /** Writes the rows as files of about the target size, in order, in the scratch folder. No rows give no files. */
  write(request: WriteRequest): Promise<LocalOutput[]>;
  close(): Promise<void>;
}

/** Rewrites rows. It sees local files only. Several row sets may be open at once, and share its limits. */
export interface Engine {
  /** Throws `RefusalError` for a file whose values it could not carry exactly. The caller removes `scratchFolder`. */
  open(sources: readonly RowSource[], schema: RowSchema, scratchFolder: string): Promise<RowSet>;
  close(): Promise<void>;
}
