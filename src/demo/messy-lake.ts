/** A shop's tables as streaming writers leave them: a few rows to a commit, for weeks, with a crash now and then. */
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sumBy } from '../base/collections.js';
import { mapConcurrently } from '../base/concurrency.js';
import { DAY, SECOND } from '../base/units.js';
import type { SampleSpec } from './sample-formats.js';
import type { SampleTable, SampleWriter } from './sample-table.js';

const COLUMNS = { id: 'long', ts: 'timestamptz', user_id: 'long', region: 'string', amount: 'double' } as const;

const TABLES: readonly (Pick<SampleSpec, 'format' | 'partitionBy'> & { folders: string[]; commits: number })[] = [
  { folders: ['analytics', 'events'], format: 'iceberg', partitionBy: ['region'], commits: 40 },
  { folders: ['analytics', 'clicks'], format: 'delta', commits: 50 },
  { folders: ['sales', 'orders'], format: 'delta', commits: 40 },
  { folders: ['sales', 'refunds'], format: 'iceberg', commits: 20 },
];

const ROWS_PER_COMMIT = 600;
const COMMITS_PER_CRASH = 10;
/** Past the 30 days for which a Delta log is kept by default. */
const OLDEST_MS = 60 * DAY;
const NEWEST_MS = 35 * DAY;
const WRITE_INTERVAL_MS = 2 * SECOND;

/** A table and the writer that feeds it. Ids count up from 0, so the rows can be checked. */
export class DemoTable {
  private commits = 0;

  constructor(
    readonly name: string,
    readonly format: string,
    private readonly sample: SampleTable,
  ) {}

  async write(at = Date.now()): Promise<void> {
    await this.sample.append(this.rows(at), at);
    this.commits++;
  }

  async crash(at: number): Promise<void> {
    await this.sample.abandon(this.rows(at), at);
  }

  private rows(at: number): string {
    const first = this.commits * ROWS_PER_COMMIT;
    return `SELECT id, to_timestamp(${at / SECOND} - id % 60) AS ts, hash(id) % 5000 AS user_id,
        ['eu', 'us', 'apac'][id % 3 + 1] AS region, round(exp(hash(id, 1) % 600 / 100), 2) AS amount
      FROM range(${first}, ${first + ROWS_PER_COMMIT}) AS batch(id)`;
  }
}

export function buildMessyLake(
  writer: SampleWriter,
  warehouse: string,
  onProgress?: (done: number) => void,
): Promise<DemoTable[]> {
  const start = Date.now() - OLDEST_MS;
  const total = sumBy(TABLES, ({ commits }) => commits);
  let done = 0;
  return mapConcurrently(TABLES, TABLES.length, async ({ folders, commits, ...shape }) => {
    const sample = await writer.createTable(
      { ...shape, location: join(warehouse, ...folders), columns: COLUMNS },
      start,
    );
    const table = new DemoTable(['lake', ...folders].join('.'), shape.format, sample);
    for (let commit = 1; commit <= commits; commit++) {
      const at = Math.round(start + ((OLDEST_MS - NEWEST_MS) * commit) / commits);
      if (commit % COMMITS_PER_CRASH === 0) await table.crash(at);
      await table.write(at);
      onProgress?.(++done / total);
    }
    return table;
  });
}

/** Appends to each table in turn until `signal` fires. */
export async function keepWriting(tables: readonly DemoTable[], signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    for (const table of tables) {
      await sleep(WRITE_INTERVAL_MS, undefined, { signal }).then(
        () => table.write(),
        () => undefined,
      );
    }
  }
}
