// Floats pass through DuckDB as the integers of their bits, since its dictionaries, sort keys and hashes all merge the
// two zeros or the many NaNs.
import type { PrimitiveType } from '../../table/schema.js';

export type FloatKind = 'float' | 'double';

const FORMS = {
  float: { magnitude: 0x7fffffffn, infinity: 0x7f800000n },
  double: { magnitude: 0x7fffffffffffffffn, infinity: 0x7ff0000000000000n },
} as const;

export const floatKind = ({ kind }: PrimitiveType): FloatKind | undefined =>
  kind === 'float' || kind === 'double' ? kind : undefined;

export const bitsOf = (value: number, kind: FloatKind): number | bigint =>
  (kind === 'float'
    ? new Int32Array(Float32Array.of(value).buffer)[0]
    : new BigInt64Array(Float64Array.of(value).buffer)[0]) ?? 0;

export const isNaNSql = (bits: string, kind: FloatKind): string =>
  `(${bits} & ${FORMS[kind].magnitude}) > ${FORMS[kind].infinity}`;

/** An integer that orders as table formats order floats: -0.0 below 0.0, and NaN last. */
export function floatKeySql(bits: string, kind: FloatKind): string {
  const { magnitude } = FORMS[kind];
  const flipped = `xor(${bits}, ${magnitude})`;
  return `(CASE WHEN ${isNaNSql(bits, kind)} THEN ${magnitude} WHEN ${bits} < 0 THEN ${flipped} ELSE ${bits} END)`;
}

export function floatOfKey(key: bigint, kind: FloatKind): number {
  const bits = key < 0n ? key ^ FORMS[kind].magnitude : key;
  const floats =
    kind === 'float'
      ? new Float32Array(Int32Array.of(Number(bits)).buffer)
      : new Float64Array(BigInt64Array.of(bits).buffer);
  return floats[0] ?? NaN;
}
