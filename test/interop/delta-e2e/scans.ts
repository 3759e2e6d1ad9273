/** Reads a table under several filters. Each function gives, for each filter, its canonical rows. */
import { deltars } from '../peers/index.js';
import { spark } from './spark.js';

export const UNFILTERED = 'true';

const columnsOf = ({ sparkColumns }) => sparkColumns ?? '*';

/** Each row starts with a column that lists the positions of the filters that it passed. */
function byFilter(filters, rows) {
  const parsed = rows.map((row) => /^passed=\[(.*?)\], (.*)$/s.exec(row));
  const rowsOf = (index) => parsed.filter(([, passed]) => passed.split(', ').includes(String(index)));
  return Object.fromEntries(
    filters.map((filter, index) => [
      filter,
      rowsOf(index)
        .map(([, , row]) => row)
        .sort(),
    ]),
  );
}

/** The truth, whatever the statistics say: one full scan that tests every filter on every row. */
export async function sparkScansWithoutPruning(table, filters) {
  const passed = filters.map((filter, index) => `IF(${filter}, ${index}, NULL)`);
  return byFilter(
    filters,
    await spark.rows(`SELECT array(${passed}) AS passed, ${columnsOf(table)} FROM ${table.sql}`),
  );
}

/** One query, since Spark spends far longer on loading the log than on reading. */
export async function sparkScans(table, filters, version = undefined) {
  const source = version === undefined ? table.sql : `${table.sql} VERSION AS OF ${version}`;
  const scan = (filter, index) =>
    `SELECT array(${index}) AS passed, ${columnsOf(table)} FROM ${source} WHERE ${filter}`;
  return byFilter(filters, await spark.rows(filters.map(scan).join(' UNION ALL ')));
}

export async function deltarsScans(table, filters, version = undefined) {
  if (table.deltars === 'nothing') return {};
  const scan = async (filter) => [filter, await deltars.rows(table.url, { filter, version })];
  return Object.fromEntries(await Promise.all(filters.map(scan)));
}
