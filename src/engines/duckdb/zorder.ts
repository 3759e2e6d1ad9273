// Z-order keys from ranks. A sample of each column is halved again and again; each halving yields one bit of the rank.
// The halvings become one nested CASE whose results are ranks with their bits already spread out, so that a row costs
// one comparison per bit and interleaving is an OR.
import { compareScalars, type Scalar } from '../../table/schema.js';
import type { Query } from './runner.js';
import { rawLiteral, rawResult, type ScalarLeaf } from './shape.js';
import type { StagedRows } from './staging.js';

const SAMPLE_ROWS = 8192;
const MOST_BITS_PER_COLUMN = 10;
const KEY_BITS = 63;
/** Cells much finer than a page or a file prune nothing more. */
const ROWS_PER_CELL = 512;
const CELLS_PER_FILE = 64;

type Sampled = Exclude<Scalar, string> | null;

/** A sample's distinct values, ascending. `before[i]` counts the sampled rows below `values[i]`; its last, all. */
interface Distribution {
  readonly values: readonly Sampled[];
  readonly before: readonly number[];
}

/** Nulls go first. */
const compare = (a: Sampled, b: Sampled): number =>
  a === null || b === null ? Number(b === null) - Number(a === null) : compareScalars(a, b);

function distributionOf(sample: Sampled[]): Distribution {
  const values: Sampled[] = [];
  const before: number[] = [];
  sample.sort(compare).forEach((value, index) => {
    if (index > 0 && compare(value, sample[index - 1] as Sampled) === 0) return;
    values.push(value);
    before.push(index);
  });
  return { values, before: [...before, sample.length] };
}

/** The first value of the upper half of `values[from..to)`, by rows. */
function middleOf({ before }: Distribution, from: number, to: number): number {
  const rowsBefore = (index: number) => before[index] as number;
  const distance = (index: number) => Math.abs(2 * rowsBefore(index) - rowsBefore(from) - rowsBefore(to));
  let middle = from + 1;
  while (middle + 1 < to && distance(middle + 1) < distance(middle)) middle++;
  return middle;
}

/** A column with few values runs out of halvings early, so its rank lies in the highest bits. */
function rankSql(
  leaf: Omit<ScalarLeaf, 'keySql'>,
  distribution: Distribution,
  bitWeights: readonly bigint[],
  keyType: string,
): string {
  const halve = (from: number, to: number, depth: number, rank: bigint): string => {
    const weight = bitWeights[depth];
    if (weight === undefined || to - from < 2) return `${rank}`;
    const middle = middleOf(distribution, from, to);
    const isUpper =
      distribution.values[middle - 1] === null
        ? `${leaf.sql} IS NOT NULL`
        : `${leaf.sql} >= ${rawLiteral(distribution.values[middle] as NonNullable<Sampled>, leaf.type)}`;
    const [upper, lower] = [halve(middle, to, depth + 1, rank | weight), halve(from, middle, depth + 1, rank)];
    return `CASE WHEN ${isUpper} THEN ${upper} ELSE ${lower} END`;
  };
  return `(${halve(0, distribution.values.length, 0, 0n)})::${keyType}`;
}

function bitsPerColumn(distributions: readonly Distribution[], wantedCells: number): number {
  const most = Math.min(MOST_BITS_PER_COLUMN, Math.floor(KEY_BITS / distributions.length));
  const cells = (bits: number) =>
    distributions.reduce((product, { values }) => product * Math.min(values.length, 2 ** bits), 1);
  // Columns that move together fill only the diagonal, so each keeps a fair resolution of its own.
  let bits = Math.min(most, Math.ceil(Math.log2(wantedCells) / 2));
  while (bits < most && cells(bits) < wantedCells) bits++;
  return bits;
}

/** What follows FROM in a query for the rows in Z-order. The sample is the same on every run. */
export async function inZOrder(
  query: Query,
  rows: StagedRows,
  leaves: readonly ScalarLeaf[],
  fileCount: number,
): Promise<string> {
  const share = Math.min(1, SAMPLE_ROWS / rows.rowCount);
  const filter = share < 1 ? `WHERE hash(ordinal) < ${BigInt(Math.floor(share * 2 ** 64))}::UBIGINT` : '';
  const sample = await query(`SELECT ${leaves.map(({ keySql }) => keySql).join(', ')} FROM (${rows.sql}) ${filter}`);
  const distributions = leaves.map(({ type }, index) =>
    distributionOf(sample.map((row) => rawResult(row[index], type))),
  );
  const bits = bitsPerColumn(distributions, Math.max(rows.rowCount / ROWS_PER_CELL, fileCount * CELLS_PER_FILE));
  const keyBits = bits * leaves.length;
  const ranks = leaves.map((leaf, index) => {
    const weights = Array.from(
      { length: bits },
      (_, depth) => 1n << BigInt(keyBits - 1 - depth * leaves.length - index),
    );
    return rankSql(
      { type: leaf.type, sql: `key${index}` },
      distributions[index] as Distribution,
      weights,
      keyBits < 32 ? 'INTEGER' : 'BIGINT',
    );
  });
  const keys = leaves.map(({ keySql }, index) => `${keySql} AS key${index}`);
  return `(SELECT *, ${keys.join(', ')} FROM (${rows.sql})) ORDER BY ${ranks.join(' | ')}`;
}
