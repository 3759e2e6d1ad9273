/** Makes and removes the generated tables. The heavy work is left to other processes, so that this one stays small. */
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { CATALOG } from '../peers.js';
import type { Recipe, Written } from './write-table.js';

export type Shape = Omit<Recipe, 'folder'>;

export interface GeneratedTable extends Recipe, Written {
  /** Its name in Spark SQL. */
  readonly sql: string;
}

const run = promisify(execFile);
const WRITER = fileURLToPath(new URL('write-table.ts', import.meta.url));

export const removeTree = (folder: string) => run('rm', ['-rf', folder]);

let tablesMade = 0;

/** The same shape always gives the same file names. The table is flushed, and left in the page cache. */
export async function withTable<T>(
  warehouse: string,
  shape: Shape,
  work: (table: GeneratedTable) => Promise<T>,
): Promise<T> {
  const name = `events_${++tablesMade}`;
  const recipe = { ...shape, folder: join(warehouse, 'lake', name) };
  try {
    const args = [...process.execArgv, WRITER, JSON.stringify(recipe)];
    const { stdout } = await run(process.execPath, args, { maxBuffer: Infinity });
    await run('sync');
    return await work({ ...recipe, ...(JSON.parse(stdout) as Written), sql: `${CATALOG}.lake.${name}` });
  } finally {
    await removeTree(recipe.folder);
  }
}
