// The cheap tier: each input's deletes become one set of positions, and the data files stay as they are.
import { mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { mapConcurrently } from '../../base/concurrency.js';
import { GiB } from '../../base/units.js';
import type { DataFile } from '../../table/files.js';
import { NO_POSITIONS } from '../../table/positions.js';
import type { Positions } from '../../table/table.js';
import { splitIntoGroups } from './groups.js';
import type { RewriteTask } from './plan.js';
import { fetchSources, reaches, READS_AT_ONCE, type Workbench } from './sources.js';

/** A fold takes a whole partition, which need not fit in the scratch folder. */
const SEARCHED_BYTES_AT_ONCE = 4 * GiB;

/** By input. Only the data files that equality deletes can reach are read. */
export async function foldedPositions(bench: Workbench, { inputs, withEqualities }: RewriteTask): Promise<Positions[]> {
  const { table } = bench;
  const equalities = (withEqualities && (await table.deleteFiles?.equalityDeletes(inputs))) || [];
  const reached = inputs.filter((_, index) => equalities.some((deletes) => reaches(deletes, index)));
  const searched = new Map<DataFile, Positions | undefined>();
  for (const batch of splitIntoGroups(reached, SEARCHED_BYTES_AT_ONCE)) {
    const folder = await mkdtemp(join(bench.folder, 'search-'));
    const sources = await fetchSources({ ...bench, folder }, batch);
    batch.forEach((file, index) => searched.set(file, sources[index]?.deletedPositions));
    await rm(folder, { recursive: true });
  }
  return mapConcurrently(inputs, READS_AT_ONCE, async (file) => {
    const positions = searched.get(file) ?? (await table.rowAdjustments(file)).deletedPositions;
    return positions ?? NO_POSITIONS;
  });
}
