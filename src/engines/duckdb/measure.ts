// Row hashes and column statistics, as one aggregate query.
import { isUtf8 } from 'node:buffer';
import { KiB } from '../../base/units.js';
import type { Measurement } from '../../table/engine.js';
import type { ColumnStats } from '../../table/files.js';
import type { Scalar } from '../../table/schema.js';
import type { Query } from './runner.js';
import {
  isFloating,
  memberName,
  memberOf,
  rawType,
  type ScalarLeaf,
  scalarOf,
  type Shape,
  WIDE_DECIMAL,
} from './shape.js';

const LONGEST_BOUND = 64 * KiB;
/** DuckDB hashes 0 to 0. The seed keeps a row of zeros from adding nothing. */
const SEED = '7046029254386353131';

/**
 * The values whose hashes, in order, tell this value from any other. DuckDB's own hash does not tell -0.0 from 0.0,
 * NaNs apart, null from empty, a null struct from a struct of nulls, or the halves of a 128-bit integer apart.
 */
function hashInputs(shape: Shape, value: string, depth = 0): string[] {
  if (shape.kind === 'struct') {
    const members = shape.members.flatMap((member, index) => hashInputs(member, memberOf(value, index), depth));
    return [`${value} IS NULL`, ...members];
  }
  if (shape.kind === 'list') {
    const item = `each${depth}`;
    const inputs = hashInputs(shape.element, item, depth + 1);
    const items = inputs.length === 1 ? value : `list_transform(${value}, lambda ${item}: hash(${inputs.join(', ')}))`;
    return [`len(${value})`, `hash(${items})`];
  }
  if (isFloating(shape.type)) {
    return [value, `CASE WHEN ${value} = 0 OR isnan(${value}) THEN ${value}::BIT::BIGINT ELSE 1 END`];
  }
  return rawType(shape.type) === WIDE_DECIMAL ? [value, `(${value}::HUGEINT >> 64)::BIGINT`] : [value];
}

/** The outer hash mixes once more, since `hash(a, b)` only XORs in its last argument. */
function rowHash(columns: readonly Shape[]): string {
  const inputs = columns.flatMap((column, index) => hashInputs(column, memberName(index)));
  return `hash(hash(${[SEED, ...inputs].join(', ')}))`;
}

function aggregates({ type, sql }: ScalarLeaf): string[] {
  if (!isFloating(type)) return [`count(${sql})`, `min(${sql})`, `max(${sql})`];
  // NaN sorts last. Bits 1 and 2 of the last value say that 0.0 and -0.0 occur.
  return [
    `count(${sql})`,
    `min(${sql})`,
    `max(CASE WHEN NOT isnan(${sql}) THEN ${sql} END)`,
    `count(CASE WHEN isnan(${sql}) THEN 1 END)`,
    `bit_or(CASE WHEN ${sql} = 0 THEN 1 + signbit(${sql})::INTEGER END)`,
  ];
}

function boundOf(value: unknown, { type }: ScalarLeaf): Scalar | undefined {
  const scalar = scalarOf(value, type);
  if (scalar === null || Number.isNaN(scalar)) return undefined;
  if (!(scalar instanceof Uint8Array)) return scalar;
  if (scalar.length > LONGEST_BOUND) return undefined;
  if (type.kind !== 'string') return Uint8Array.from(scalar);
  return isUtf8(scalar) ? Buffer.from(scalar).toString() : undefined;
}

function statsOf(leaf: ScalarLeaf, values: readonly unknown[], rowCount: number): ColumnStats {
  const [present, min, max, nans, zeros] = values;
  let [lower, upper] = [boundOf(min, leaf), boundOf(max, leaf)];
  if (isFloating(leaf.type)) {
    if (lower === 0) lower = Number(zeros) & 2 ? -0 : 0;
    if (upper === 0) upper = Number(zeros) & 1 ? 0 : -0;
  }
  return {
    nullCount: rowCount - Number(present ?? 0),
    ...(isFloating(leaf.type) && { nanCount: Number(nans ?? 0) }),
    ...(lower !== undefined && { lower }),
    ...(upper !== undefined && { upper }),
  };
}

/** `rows` is undefined where there are none. Statistics are for `leaves` alone. */
export async function measure(
  query: Query,
  rows: string | undefined,
  columns: readonly Shape[],
  leaves: ReadonlyMap<number, ScalarLeaf>,
): Promise<Measurement> {
  const selected = ['count(*)', `sum(${rowHash(columns)})`, ...[...leaves.values()].flatMap(aggregates)];
  const [result = selected.map(() => null)] = rows ? await query(`SELECT ${selected.join(', ')} FROM (${rows})`) : [];
  const [count, hashSum, ...values] = result;
  const rowCount = Number(count);
  const stats = new Map<number, ColumnStats>();
  for (const [id, leaf] of leaves) stats.set(id, statsOf(leaf, values.splice(0, aggregates(leaf).length), rowCount));
  return { rowCount, hashSum: (hashSum as bigint | null) ?? 0n, stats };
}
