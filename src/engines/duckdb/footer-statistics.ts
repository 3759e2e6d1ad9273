// Turns DuckDB's statistics of raw values into ones that are safe to prune on under the column's logical type.
import { isUtf8 } from 'node:buffer';
import { type Leaf, type Page, Physical, type Statistics } from '../../codecs/parquet/index.js';
import { holdsValues } from './transcode.js';

type Bounds = Omit<Statistics, 'nullCount'>;
type Pages = () => Promise<Iterable<Page>>;

/**
 * DuckDB's bounds are those of the bits. They order positive floats, so only a chunk with a sign bit set has its pages
 * read. Readers disagree on bounds beside a NaN, so there are none; and a zero bound covers both zeros.
 */
async function floatingBounds(minBits: Buffer, maxBits: Buffer, leaf: Leaf, pages: Pages): Promise<Bounds> {
  if (leaf.maxRepetition > 0) return {};
  const Floats = leaf.node.physical === Physical.float ? Float32Array : Float64Array;
  const anyNegative = minBits.readInt8(minBits.length - 1) < 0;
  const buffers = anyNegative
    ? [...(await pages())].filter(holdsValues).map((page) => page.values)
    : [minBits, maxBits];
  let [min, max] = [Infinity, -Infinity];
  for (const bytes of buffers) {
    const values = new Floats(new Uint8Array(bytes).buffer);
    for (let index = 0; index < values.length; index++) {
      min = Math.min(min, values[index] as number);
      max = Math.max(max, values[index] as number);
    }
  }
  if (!(min <= max)) return {};
  return { min: Buffer.from(Floats.of(min || -0).buffer), max: Buffer.from(Floats.of(max || 0).buffer) };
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

function boundsOf(drafted: Statistics, leaf: Leaf, pages: Pages): Bounds | Promise<Bounds> {
  const { node } = leaf;
  const { min, max, minIsExact, maxIsExact } = drafted;
  if (!min || !max) return {};
  if (node.physical === Physical.float || node.physical === Physical.double) {
    return floatingBounds(min, max, leaf, pages);
  }
  if (node.annotation?.kind === 'string') return textBounds(min, max, drafted);
  if (node.length === undefined) return { min, max, minIsExact, maxIsExact };
  if (min.length < node.length || max.length < node.length) return {};
  return { min: min.subarray(-node.length), max: max.subarray(-node.length) };
}

/** Writers differ on whether an empty list counts as a null, so columns in lists get no count. */
export async function footerStatistics(drafted: Statistics, leaf: Leaf, pages: Pages): Promise<Statistics> {
  return {
    nullCount: leaf.maxRepetition === 0 ? drafted.nullCount : undefined,
    ...(await boundsOf(drafted, leaf, pages)),
  };
}
