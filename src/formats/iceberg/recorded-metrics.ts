import { asBuffer, ByteReader, RecordView, type AvroRecord, type AvroValue } from '../../codecs/avro/index.js';
import type { ColumnStats, FileStats } from '../../table/files.js';
import { compareScalars, type PrimitiveType, type Scalar, type ScalarColumn } from '../../table/schema.js';
import { METRICS_TYPE } from './manifest-reader.js';
import { FILE, PAIR_KEY, type ColumnMapId } from './manifest-schemas.js';
import { decodeBound } from './single-values.js';

/** Decodes one of the maps in `LiveEntry.metrics`. */
export function columnMap(metrics: Uint8Array, id: ColumnMapId): Map<unknown, AvroValue | undefined> {
  const view = RecordView.of(METRICS_TYPE);
  view.scan(new ByteReader(asBuffer(metrics)));
  const pairs = (view.value(id) ?? []) as AvroRecord[];
  return new Map(pairs.map((pair) => [pair[PAIR_KEY[id]], pair[PAIR_KEY[id] + 1]]));
}

const isFloat = ({ kind }: PrimitiveType): boolean => kind === 'float' || kind === 'double';

/** Not every writer tells -0.0 from 0.0, so a bound of zero stands for both. */
function range(type: PrimitiveType, lower: Scalar | undefined, upper: Scalar | undefined): ColumnStats {
  if (Number.isNaN(lower) || Number.isNaN(upper)) return {};
  const low = isFloat(type) && lower === 0 ? -0 : lower;
  const high = isFloat(type) && upper === 0 ? 0 : upper;
  if (low !== undefined && high !== undefined && compareScalars(low, high) > 0) return {};
  return { ...(low !== undefined && { lower: low }), ...(high !== undefined && { upper: high }) };
}

function constantStats(type: PrimitiveType, value: Scalar | null, rowCount: number): ColumnStats {
  if (value === null) return { nullCount: rowCount };
  return {
    nullCount: 0,
    ...(isFloat(type) && { nanCount: Number.isNaN(value) ? rowCount : 0 }),
    ...range(type, value, value),
  };
}

const countOf = (value: AvroValue | undefined): number | undefined =>
  typeof value === 'bigint' && value >= 0n ? Number(value) : undefined;

/** A rewrite is checked against these, so whatever writers are known to disagree on is left out. */
export function recordedStats(
  columns: readonly ScalarColumn[],
  file: {
    readonly metrics: Uint8Array;
    readonly rowCount: number;
    readonly constants: ReadonlyMap<number, Scalar | null>;
  },
): FileStats {
  const nulls = columnMap(file.metrics, FILE.nullCounts);
  const nans = columnMap(file.metrics, FILE.nanCounts);
  const bounds = [columnMap(file.metrics, FILE.lowerBounds), columnMap(file.metrics, FILE.upperBounds)];
  const statsOf = ({ field: { id, type }, path }: ScalarColumn): ColumnStats => {
    const constant = file.constants.get(id);
    if (constant !== undefined) return constantStats(type, constant, file.rowCount);
    // Writers differ on whether a null struct counts as a null of its fields.
    const nullCount = path.slice(0, -1).every(({ required }) => required) ? countOf(nulls.get(id)) : undefined;
    const nanCount = isFloat(type) ? countOf(nans.get(id)) : undefined;
    // Java orders uuids as two signed longs, and Parquet as bytes.
    const [lower, upper] = bounds.map((map) => {
      const bytes = map.get(id);
      return Buffer.isBuffer(bytes) && type.kind !== 'uuid' ? decodeBound(type, bytes) : undefined;
    });
    return {
      ...(nullCount !== undefined && { nullCount }),
      ...(nanCount !== undefined && { nanCount }),
      ...range(type, lower, upper),
    };
  };
  const known = columns.map((column) => [column.field.id, statsOf(column)] as const);
  return new Map(known.filter(([, stats]) => Object.keys(stats).length > 0));
}
