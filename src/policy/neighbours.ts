import { mapConcurrently } from '../base/concurrency.js';
import { MINUTE } from '../base/units.js';
import type { Lake } from '../table/catalog.js';
import type { Table } from '../table/table.js';
import type { PolicySet } from './policies.js';
import { selectTables } from './select.js';

export type Neighbour = Pick<Table, 'name' | 'uuid' | 'location' | 'otherFolders'>;

const LOADS_AT_ONCE = 16;
/** Every table's cleanup asks about all the others, so they share an answer for this long. */
const ANSWER_LIFE_MS = 10 * MINUTE;

const answers = new WeakMap<Lake, { readonly at: number; readonly tables: Promise<Neighbour[]> }>();

async function survey(set: PolicySet, lake: Lake): Promise<Neighbour[]> {
  // A table that is excluded from upkeep owns its files all the same.
  const { tables } = await selectTables(
    { ...set, policies: set.policies.map((one) => ({ ...one, exclude: [] })) },
    lake,
  );
  const found = await mapConcurrently(tables, LOADS_AT_ONCE, (address) =>
    lake.loadTable(address).then(
      ({ name, uuid, location, otherFolders }) => [{ name, uuid, location, otherFolders }],
      () => [], // One broken table must not stop the cleanup of a whole lake.
    ),
  );
  return found.flat();
}

/** Where the tables that the policies name keep their files. */
export function configuredTables(set: PolicySet, lake: Lake, now: number): Promise<Neighbour[]> {
  const known = answers.get(lake);
  if (known && now - known.at < ANSWER_LIFE_MS) return known.tables;
  const tables = survey(set, lake);
  answers.set(lake, { at: now, tables });
  return tables;
}
