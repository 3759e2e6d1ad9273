import { sumBy } from '../base/collections.js';
import { collect } from '../base/concurrency.js';
import { DAY } from '../base/units.js';
import { findOrphans } from '../maintenance/orphans/find.js';
import { listTrash } from '../maintenance/index.js';
import type { Table } from '../table/table.js';

/** A table in numbers, as read from the table itself. */
export interface Survey {
  readonly rows: number;
  readonly files: number;
  readonly bytes: number;
  readonly snapshots: number;
  readonly orphans: number;
  readonly trashed: number;
}

export interface Comparison {
  readonly table: string;
  readonly format: string;
  readonly before: Survey;
  readonly after: Survey;
}

export async function survey(table: Table): Promise<Survey> {
  const files = await collect(table.files());
  return {
    rows: sumBy(files, ({ rowCount = 0 }) => rowCount),
    files: files.length,
    bytes: sumBy(files, ({ sizeBytes }) => sizeBytes),
    snapshots: (await table.versions()).length,
    orphans: (await findOrphans(table, { olderThanMs: DAY })).files.length,
    trashed: sumBy(await listTrash(table), (run) => run.files),
  };
}
