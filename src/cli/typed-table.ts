import { NotFoundError } from '../base/errors.js';
import { editDistance } from '../policy/spelling.js';
import type { Lake } from '../table/catalog.js';
import type { Table } from '../table/table.js';

/** A hint is not worth the listing of a vast catalog. */
const MOST_NAMES = 2000;
const MOST_EDITS = 2;

async function lookalike(lake: Lake, typed: string): Promise<string | undefined> {
  const catalog = lake.catalogNames.find((name) => typed.startsWith(`${name}.`));
  if (catalog === undefined) return undefined;
  let best: string | undefined;
  let [fewest, seen] = [MOST_EDITS + 1, 0];
  for await (const name of lake.listTables(catalog)) {
    const edits = Math.abs(name.length - typed.length) < fewest ? editDistance(typed, name) : fewest;
    if (edits > 0 && edits < fewest) [best, fewest] = [name, edits];
    if (++seen === MOST_NAMES) break;
  }
  return best;
}

/** Loads a table that a person named. If there is none, the error offers a name that is spelt much the same. */
export async function loadTypedTable(lake: Lake, typed: string): Promise<Table> {
  try {
    return await lake.loadTable(typed);
  } catch (error) {
    if (!(error instanceof NotFoundError)) throw error;
    const meant = await lookalike(lake, typed).catch(() => undefined);
    if (meant === undefined || error.message.includes(`spells it ${meant}`)) throw error;
    throw new NotFoundError(`${error.message}. Did you mean ${meant}?`, { cause: error });
  }
}
