// The table's schema as DuckDB sees it. It is never told what a value means, so it cannot bend one: dates, times and
// short decimals are integers, text and UUIDs are blobs, a map is a list of pairs, a variant is a struct of two blobs.
// Columns and struct members are named by position.
import type { Field, PrimitiveType, Scalar } from '../../table/schema.js';
import { quoteBytes } from './sql.js';

interface Common {
  /** Undefined for a map's pairs and a variant's two parts. */
  readonly field?: Field;
  /** Dotted, for messages. */
  readonly label: string;
  readonly required: boolean;
}

export type LeafShape = Common & { readonly kind: 'leaf'; readonly type: PrimitiveType };
export type StructShape = Common & { readonly kind: 'struct'; readonly members: readonly Shape[] };
export type ListShape = Common & { readonly kind: 'list'; readonly element: Shape };
export type Shape = LeafShape | StructShape | ListShape;

export const VARIANT_PARTS = ['metadata', 'value'] as const;
export const WIDE_DECIMAL = 'DECIMAL(38,0)';

export const memberName = (index: number): string => `c${index}`;
export const memberOf = (struct: string, index: number): string => `(${struct}).${memberName(index)}`;

export function shapeOf(field: Field, parentLabel?: string): Shape {
  const { type } = field;
  const label = parentLabel === undefined ? field.name : `${parentLabel}.${field.name}`;
  const common = { field, label, required: field.required };
  switch (type.kind) {
    case 'struct':
      return { ...common, kind: 'struct', members: type.fields.map((member) => shapeOf(member, label)) };
    case 'list':
      return { ...common, kind: 'list', element: shapeOf(type.element, label) };
    case 'map': {
      const members = [shapeOf({ ...type.key, required: true }, label), shapeOf(type.value, label)];
      return { ...common, kind: 'list', element: { kind: 'struct', label, required: true, members } };
    }
    case 'variant': {
      const part = (name: string): Shape => ({
        kind: 'leaf',
        label: `${label}.${name}`,
        required: true,
        type: { kind: 'binary' },
      });
      return { ...common, kind: 'struct', members: VARIANT_PARTS.map(part) };
    }
    default:
      return { ...common, kind: 'leaf', type };
  }
}

export type RawType = 'BOOLEAN' | 'INTEGER' | 'BIGINT' | 'FLOAT' | 'DOUBLE' | 'BLOB' | typeof WIDE_DECIMAL;

const RAW_TYPES = {
  boolean: 'BOOLEAN',
  byte: 'INTEGER',
  short: 'INTEGER',
  int: 'INTEGER',
  date: 'INTEGER',
  long: 'BIGINT',
  time: 'BIGINT',
  timestamp: 'BIGINT',
  float: 'FLOAT',
  double: 'DOUBLE',
  string: 'BLOB',
  uuid: 'BLOB',
  binary: 'BLOB',
  fixed: 'BLOB',
} as const;

export function rawType(type: PrimitiveType): RawType {
  if (type.kind !== 'decimal') return RAW_TYPES[type.kind];
  return type.precision <= 9 ? 'INTEGER' : type.precision <= 18 ? 'BIGINT' : WIDE_DECIMAL;
}

export const isFloating = ({ kind }: PrimitiveType): boolean => kind === 'float' || kind === 'double';

export function sqlType(shape: Shape): string {
  if (shape.kind === 'leaf') return rawType(shape.type);
  if (shape.kind === 'list') return `${sqlType(shape.element)}[]`;
  return `STRUCT(${shape.members.map((member, index) => `${memberName(index)} ${sqlType(member)}`).join(', ')})`;
}

export function literal(value: Scalar, type: PrimitiveType): string {
  if (typeof value === 'string') return quoteBytes(Buffer.from(value));
  if (value instanceof Uint8Array) return quoteBytes(value);
  return `'${Object.is(value, -0) ? '-0.0' : String(value)}'::${rawType(type)}`;
}

/** A leaf with one value per row, and the SQL that reads it. */
export interface ScalarLeaf {
  readonly type: PrimitiveType;
  readonly sql: string;
}

/** By field id. */
export function scalarLeaves(columns: readonly Shape[]): Map<number, ScalarLeaf> {
  const leaves = new Map<number, ScalarLeaf>();
  const visit = (shape: Shape, sql: string): void => {
    if (shape.kind === 'leaf' && shape.field) leaves.set(shape.field.id, { type: shape.type, sql });
    if (shape.kind === 'struct') shape.members.forEach((member, index) => visit(member, memberOf(sql, index)));
  };
  columns.forEach((column, index) => visit(column, memberName(index)));
  return leaves;
}

/** A value of a raw type, as DuckDB's client returns it, as a scalar. Text stays bytes. */
export function scalarOf(value: unknown, type: PrimitiveType): Scalar | null {
  if (value === null) return null;
  if (rawType(type) === 'BLOB') return (value as { bytes: Uint8Array }).bytes;
  if (rawType(type) === WIDE_DECIMAL) return (value as { value: bigint }).value;
  return type.kind === 'decimal' ? BigInt(value as number | bigint) : (value as Scalar);
}
