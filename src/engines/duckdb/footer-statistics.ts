// Turns DuckDB's statistics of raw values into ones that are safe to prune on under the column's logical type.
import { isUtf8 } from 'node:buffer';
import { type Leaf, Physical, type Statistics } from '../../codecs/parquet/index.js';

type Bounds = Omit<Statistics, 'nullCount' | 'nanCount'>;

/** Readers disagree on bounds beside a NaN, so there are none; and a zero bound covers both zeros. */
function floatingBounds(min: Buffer, max: Buffer, nanCount: number | undefined): Bounds {
  const valueOf = (bytes: Buffer) => (bytes.length === 4 ? bytes.readFloatLE() : bytes.readDoubleLE());
  if (nanCount || Number.isNaN(valueOf(min)) || Number.isNaN(valueOf(max))) return {};
  const zero = (signByte: number) => Buffer.alloc(min.length).fill(signByte, min.length - 1);
  return { min: valueOf(min) === 0 ? zero(0x80) : min, max: valueOf(max) === 0 ? zero(0) : max };
}

/** DuckDB shortens long bounds with no regard for characters. A prefix is still a lower bound. */
function textBounds(min: Buffer, max: Buffer, { minIsExact, maxIsExact }: Statistics): Bounds {
  const validPrefix = (bytes: Buffer): Buffer => (isUtf8(bytes) ? bytes : validPrefix(bytes.subarray(0, -1)));
  const lower = validPrefix(min);
  const bounds = { min: lower, minIsExact: minIsExact && lower.length === min.length };
  if (isUtf8(max)) return { ...bounds, max, maxIsExact };
  const characters = Array.from(validPrefix(max).toString(), (character) => character.codePointAt(0) ?? 0);
  const last = characters.findLastIndex((code) => code !== 0xd7ff && code !== 0x10ffff);
  if (last < 0) return {};
  const raised = String.fromCodePoint(...characters.slice(0, last), (characters[last] ?? 0) + 1);
  return { ...bounds, max: Buffer.from(raised), maxIsExact: false };
}

function boundsOf(drafted: Statistics, { node }: Leaf): Bounds {
  const { min, max, minIsExact, maxIsExact } = drafted;
  if (!min || !max) return {};
  if (node.physical === Physical.float || node.physical === Physical.double) {
    return floatingBounds(min, max, drafted.nanCount);
  }
  if (node.annotation?.kind === 'string') return textBounds(min, max, drafted);
  if (node.length === undefined) return { min, max, minIsExact, maxIsExact };
  if (min.length < node.length || max.length < node.length) return {};
  return { min: min.subarray(-node.length), max: max.subarray(-node.length) };
}

/** Writers differ on whether an empty list counts as a null, so columns in lists get no count. */
export const footerStatistics = (drafted: Statistics | undefined, leaf: Leaf): Statistics | undefined =>
  drafted && { nullCount: leaf.maxRepetition === 0 ? drafted.nullCount : undefined, ...boundsOf(drafted, leaf) };
