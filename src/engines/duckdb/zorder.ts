// Z-order keys from ranks. A sample of each column is halved again and again; each halving yields one bit of the rank.
// A row finds its cell by one lookup in a constant list for each bit, with no branches. One more lookup gives the
// cell's rank with its bits already spread out, so that interleaving is an OR.
import { compareScalars, type Scalar } from '../../table/schema.js';
import type { Query } from './runner.js';
import { rawLiteral, rawResult, rawType, type ScalarLeaf } from './shape.js';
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

/**
 * For each bit, the value at which each cell so far is halved; null where it holds one value. A column with few values
 * runs out of halvings early, so its rank lies in the highest bits.
 */
function boundaries(distribution: Distribution, bits: number): Sampled[][] {
  let cells: (readonly [number, number])[] = [[0, distribution.values.length]];
  return Array.from({ length: bits }, () => {
    const cuts = cells.map(([from, to]) => ({
      from,
      to,
      middle: to - from < 2 ? to : middleOf(distribution, from, to),
    }));
    cells = cuts.flatMap(({ from, middle, to }) => [[from, middle] as const, [middle, to] as const]);
    return cuts.map(({ middle, to }) => (middle < to ? (distribution.values[middle] as Sampled) : null));
  });
}

/** Cells count from 1, as DuckDB's lists do. A null, as key or boundary, goes to the lower half. */
function halveSql(column: number, { type }: ScalarLeaf, cuts: readonly Sampled[]): string {
  const list = `[${cuts.map((cut) => (cut === null ? 'NULL' : rawLiteral(cut, type))).join(', ')}]::${rawType(type)}[]`;
  const cell = `cell${column}`;
  return `${cell} + ${cell} - ((key${column} >= (${list})[${cell}]) IS NOT TRUE)::BIGINT AS ${cell}`;
}

function spreadRanks(column: number, columnCount: number, bits: number): string {
  const spread = (rank: number) => BigInt(`0b${[...rank.toString(2)].join('0'.repeat(columnCount - 1))}`);
  const ranks = Array.from({ length: 2 ** bits }, (_, rank) => spread(rank) << BigInt(columnCount - 1 - column));
  return `('[${ranks.join(',')}]'::${bits * columnCount < 32 ? 'INTEGER' : 'BIGINT'}[])[cell${column}]`;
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
  const cuts = distributions.map((distribution) => boundaries(distribution, bits));
  const keys = leaves.map(({ keySql }, column) => `${keySql} AS key${column}, 1::BIGINT AS cell${column}`);
  let sql = `SELECT *, ${keys.join(', ')} FROM (${rows.sql})`;
  for (let bit = 0; bit < bits; bit++) {
    const halved = leaves.map((leaf, column) => halveSql(column, leaf, cuts[column]?.[bit] ?? []));
    sql = `SELECT * REPLACE (${halved.join(', ')}) FROM (${sql})`;
  }
  return `(${sql}) ORDER BY ${leaves.map((_, column) => spreadRanks(column, leaves.length, bits)).join(' | ')}`;
}
