import { UsageError } from '../../base/errors.js';
import type { ColumnStats, DataFile, FileStats } from '../../table/files.js';
import { compareScalars, type Scalar } from '../../table/schema.js';
import type { Table } from '../../table/table.js';
import { findColumn } from '../columns.js';
import { typedLiteral } from './literals.js';
import { type Filter, type Operator, parseFilter } from './parse.js';

type MightMatch = (stats: FileStats, rowCount: number | undefined) => boolean;

/** As SQL compares: the two zeros are equal. */
const compare = (a: Scalar, b: Scalar): number => (a === b ? 0 : compareScalars(a, b));

function boundsAdmit({ lower, upper }: ColumnStats, operator: Operator, value: Scalar): boolean {
  const low = lower === undefined ? -1 : compare(lower, value);
  const high = upper === undefined ? 1 : compare(upper, value);
  switch (operator) {
    case '=':
      return low <= 0 && high >= 0;
    case '!=':
      return low !== 0 || high !== 0;
    case '<':
      return low < 0;
    case '<=':
      return low <= 0;
    case '>':
      return high > 0;
    case '>=':
      return high >= 0;
  }
}

function bind(table: Table, filter: Filter): MightMatch {
  if ('parts' in filter) {
    const parts = filter.parts.map((part) => bind(table, part));
    const combine = filter.kind === 'and' ? 'every' : 'some';
    return (stats, rowCount) => parts[combine]((part) => part(stats, rowCount));
  }
  const { field, name } = findColumn(table, filter.column, 'filter by');
  const hasValues: MightMatch = (stats, rowCount) =>
    rowCount === undefined || stats.get(field.id)?.nullCount !== rowCount;
  if (filter.kind !== 'compare') {
    return filter.kind === 'null' ? (stats) => stats.get(field.id)?.nullCount !== 0 : hasValues;
  }
  const value = typedLiteral(filter.literal, field.type);
  if (value === undefined) {
    throw new UsageError(
      `--where: ${JSON.stringify(filter.literal)} is no value of ${name}, a ${field.type.kind} column`,
    );
  }
  return (stats, rowCount) =>
    hasValues(stats, rowCount) && boundsAdmit(stats.get(field.id) ?? {}, filter.operator, value);
}

/** Selects whole files: those whose recorded statistics do not rule out a matching row. */
export function fileFilter(table: Table, where: string): (file: DataFile) => boolean {
  const mightMatch = bind(table, parseFilter(where));
  return (file) => mightMatch(table.recordedStats(file), file.rowCount);
}
