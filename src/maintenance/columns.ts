import { UsageError } from '../base/errors.js';
import { type ScalarColumn, scalarColumns } from '../table/schema.js';
import type { Table } from '../table/table.js';

const MOST_NAMES_SHOWN = 20;

/** Finds a column as a user typed it: exactly, or ignoring case where that leaves only one. */
export function findColumn(table: Table, name: string, purpose: string): ScalarColumn {
  const columns = scalarColumns(table.fields);
  const exact = columns.filter((column) => column.name === name);
  const [found, ...others] =
    exact.length > 0 ? exact : columns.filter((column) => column.name.toLowerCase() === name.toLowerCase());
  if (found !== undefined && others.length === 0) return found;

  const names = columns.slice(0, MOST_NAMES_SHOWN).map((column) => column.name);
  const choices = names.join(', ') + (columns.length > names.length ? ', …' : '');
  const problem = found === undefined ? 'it has no primitive column of that name' : 'several columns have that name';
  throw new UsageError(`${table.name}: cannot ${purpose} ${JSON.stringify(name)}: ${problem}. Its columns: ${choices}`);
}
