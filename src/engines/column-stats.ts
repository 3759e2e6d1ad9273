// A tally of raw values as the statistics that a table records, and as those of a footer.
import { isUtf8 } from 'node:buffer';
import { KiB } from '../base/units.js';
import { type Leaf, leavesOf, Physical, type Statistics } from '../codecs/parquet/index.js';
import { cutLowerText, cutUpperText } from '../table/bounds.js';
import type { ColumnStats } from '../table/files.js';
import { type Field, type PrimitiveType, type Scalar } from '../table/schema.js';
import type { Tally } from './columns/tally.js';
import type { Wanted } from './fit.js';
import { outputSchema } from './output-schema.js';

const LONGEST_BOUND = 64 * KiB;
const LONGEST_FOOTER_BOUND = 256;

export interface ScalarLeaf {
  readonly id: number;
  readonly type: PrimitiveType;
  /** Among all leaves. */
  readonly index: number;
}

/** The leaves that have one value for each row. */
export function scalarLeavesOf({ schema }: Wanted): ScalarLeaf[] {
  let next = 0;
  const visit = (field: Field): ScalarLeaf[] => {
    const { id, type } = field;
    if (type.kind === 'struct') return type.fields.flatMap(visit);
    if (type.kind !== 'list' && type.kind !== 'map' && type.kind !== 'variant') return [{ id, type, index: next++ }];
    next += leavesOf(outputSchema({ ...schema, fields: [field] })).length;
    return [];
  };
  return schema.fields.flatMap(visit);
}

function tableBound(value: Scalar | undefined, { kind }: PrimitiveType): Scalar | undefined {
  if (!(value instanceof Uint8Array)) return kind === 'decimal' && value !== undefined ? BigInt(value) : value;
  if (value.length > LONGEST_BOUND) return undefined;
  if (kind !== 'string') return value;
  return isUtf8(value) ? Buffer.from(value).toString() : undefined;
}

export function tableStats({ nullCount, nanCount, min, max }: Tally, type: PrimitiveType): ColumnStats {
  const [lower, upper] = [tableBound(min, type), tableBound(max, type)];
  return {
    nullCount,
    ...((type.kind === 'float' || type.kind === 'double') && { nanCount }),
    ...(lower !== undefined && { lower }),
    ...(upper !== undefined && { upper }),
  };
}

function plainBytes(value: Scalar, { physical, length = 0 }: Leaf['node']): Buffer {
  if (value instanceof Uint8Array) return Buffer.from(value);
  if (physical === Physical.boolean) return Buffer.of(Number(value));
  if (physical === Physical.fixed) {
    const digits = BigInt.asUintN(8 * length, BigInt(value)).toString(16);
    return Buffer.from(digits.padStart(2 * length, '0'), 'hex');
  }
  const bytes = Buffer.allocUnsafe(8);
  if (physical === Physical.int32) return bytes.subarray(0, bytes.writeInt32LE(Number(value)));
  if (physical === Physical.int64) return bytes.subarray(0, bytes.writeBigInt64LE(BigInt(value)));
  return bytes.subarray(
    0,
    physical === Physical.float ? bytes.writeFloatLE(Number(value)) : bytes.writeDoubleLE(Number(value)),
  );
}

function footerBounds({ min, max, nanCount }: Tally, { node, maxRepetition }: Leaf): Statistics {
  if (min === undefined || max === undefined) return {};
  if (node.physical === Physical.float || node.physical === Physical.double) {
    // Readers disagree on bounds beside a NaN, and a zero bound covers both zeros.
    return nanCount > 0 || maxRepetition > 0
      ? {}
      : { min: plainBytes(min || -0, node), max: plainBytes(max || 0, node) };
  }
  const [lower, upper] = [plainBytes(min, node), plainBytes(max, node)];
  const isText = node.annotation?.kind === 'string';
  if (isText && !(isUtf8(lower) && isUtf8(upper))) return {};
  if (Math.max(lower.length, upper.length) <= LONGEST_FOOTER_BOUND) {
    return { min: lower, max: upper, minIsExact: true, maxIsExact: true };
  }
  const raised = isText ? cutUpperText(upper.toString(), LONGEST_FOOTER_BOUND / 4) : undefined;
  if (raised === undefined) return {};
  const cut = cutLowerText(lower.toString(), LONGEST_FOOTER_BOUND / 4);
  return { min: Buffer.from(cut), max: Buffer.from(raised), minIsExact: false, maxIsExact: false };
}

/** Writers differ on whether an empty list counts as a null, so columns in lists get no count. */
export const footerStats = (tally: Tally, leaf: Leaf): Statistics => ({
  nullCount: leaf.maxRepetition === 0 ? tally.nullCount : undefined,
  ...footerBounds(tally, leaf),
});
