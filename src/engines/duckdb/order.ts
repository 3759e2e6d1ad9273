import { RefusalError } from '../../base/errors.js';
import type { RowOrder, SortKey } from '../../table/engine.js';
import type { Query } from './runner.js';
import { isFloating, type ScalarLeaf, scalarLeaves, type Shape } from './shape.js';
import type { StagedRows } from './staging.js';
import { zOrderKey } from './zorder.js';

const MOST_ZORDER_COLUMNS = 16;

function sortTerms({ type, sql }: ScalarLeaf, { descending, nullsFirst }: Omit<SortKey, 'fieldId'>): string[] {
  const direction = `${descending ? 'DESC' : 'ASC'} NULLS ${nullsFirst ? 'FIRST' : 'LAST'}`;
  // DuckDB rebuilds a sorted column from its key, which has one zero and one NaN: so the key is a copy. The second
  // term puts -0.0 below 0.0.
  const terms = isFloating(type) ? [`${sql} + 0::FLOAT`, `NOT (${sql} = 0 AND signbit(${sql}))`] : [sql];
  return terms.map((term) => `${term} ${direction}`);
}

/** The ORDER BY clause, or nothing where the rows already come as wanted. */
export async function orderClause(
  query: Query,
  rows: StagedRows,
  columns: readonly Shape[],
  order: RowOrder | undefined,
  fileCount: number,
): Promise<string> {
  const leaves = scalarLeaves(columns);
  const leafOf = (id: number): ScalarLeaf => {
    const leaf = leaves.get(id);
    if (!leaf)
      throw new RefusalError(`Rows cannot be ordered by field ${id}: it is not a primitive outside lists and maps`);
    return leaf;
  };
  if (order?.kind === 'zorder' && order.fieldIds.length > 1) {
    if (order.fieldIds.length > MOST_ZORDER_COLUMNS) {
      throw new RefusalError(`A Z-order takes at most ${MOST_ZORDER_COLUMNS} columns, not ${order.fieldIds.length}`);
    }
    return `ORDER BY ${await zOrderKey(query, rows, order.fieldIds.map(leafOf), fileCount)}`;
  }
  const ascending = (fieldId: number): SortKey => ({ fieldId, descending: false, nullsFirst: true });
  const keys = order?.kind === 'zorder' ? order.fieldIds.map(ascending) : (order?.keys ?? []);
  if (keys.length === 0) return rows.isInOrder ? '' : 'ORDER BY ordinal';
  return `ORDER BY ${keys.flatMap((key) => sortTerms(leafOf(key.fieldId), key)).join(', ')}`;
}
