/**
 * `npm run bench:cleanup`: expiry and the orphan scan on large Iceberg tables, and beside Spark on smaller ones.
 * Each row of a Markdown table is printed as its case ends. A case that fails does not stop the others.
 *
 * `jobs.ts` says what is measured, and `write-table.ts` generates the tables.
 */
import { Command } from 'commander';
import { messageOf } from '../../src/base/errors.js';
import { MiB } from '../../src/base/units.js';
import { scratchFolder } from '../../test/interop/peers/services/process.js';
import { positive, someOf } from '../options.js';
import { peerVersions, startPeers, type Peers } from '../peers.js';
import { describeMachine, fixed } from '../report.js';
import { JOBS, type Found, type Job } from './jobs.js';
import { removeTree, withTable, type GeneratedTable } from './tables.js';

const HEADINGS = ['job', 'engine', 'snapshots', 'objects', 'found', 'time (s)', 'ratio', 'CPU (s)', 'peak (MiB)'];
const WARM_UP_SHARE = 0.25;
const ALL_JOBS = JOBS.map(({ name }) => name);

const flags = new Command('npm run bench:cleanup --')
  .description('Times expiry and the orphan scan, alone and beside Spark, and prints a Markdown table.')
  .addOption(someOf('jobs', ALL_JOBS))
  .option('--scale <factor>', 'multiplies the number of commits', positive, 1)
  .parse()
  .opts<{ jobs: string[]; scale: number }>();

const warehouse = await scratchFolder('bench');
const printRow = (cells: readonly string[]) => console.log(`| ${cells.join(' | ')} |`);

function requireSameFiles(found: readonly string[], expected: readonly string[]): void {
  const [has, wants] = [new Set(found), new Set(expected)];
  const [extra, missed] = [found.filter((path) => !wants.has(path)), expected.filter((path) => !has.has(path))];
  if (extra.length + missed.length === 0) return;
  const some = (paths: readonly string[]) => `${paths.length} (${paths.slice(0, 3).join(', ')})`;
  throw new Error(`files that it should have left: ${some(extra)}; files that it missed: ${some(missed)}`);
}

/** One engine's turn on a table of its own. Every engine must find exactly the files that the generator meant. */
const takeTurn = (job: Job, commits: number, engine: (table: GeneratedTable) => Promise<Found>) =>
  withTable(warehouse, job.shape(Math.ceil(commits * flags.scale)), async (table) => {
    const { result, usage } = await engine(table);
    requireSameFiles(result, job.expected(table));
    return { ...usage, counts: [table.commits, table.objects, result.length] };
  });

/** Returns the time, or NaN if the case failed. */
async function runCase(job: Job, engine: string, turn: () => ReturnType<typeof takeTurn>, baseline = NaN) {
  try {
    const { counts, seconds, cpuSeconds = NaN, peakBytes = NaN } = await turn();
    const ratio = Number.isNaN(baseline) ? '' : `${fixed(seconds / baseline, 1)}×`;
    const measures = [fixed(seconds, 2), ratio, fixed(cpuSeconds, 1), fixed(peakBytes / MiB, 0)];
    printRow([job.name, engine, ...counts.map((count) => count.toLocaleString('en')), ...measures]);
    return seconds;
  } catch (error) {
    console.error(`${job.name}, ${engine}: ${messageOf(error)}`);
    process.exitCode = 1;
    return NaN;
  }
}

const runDredge = (job: Job, commits: number) => runCase(job, 'Dredge', () => takeTurn(job, commits, job.dredge));

async function compare(job: Job, peers: Peers): Promise<void> {
  const { compared } = job.sizes;
  const spark = (table: GeneratedTable) => job.spark(table, peers);
  const warmTurn = async () => {
    await takeTurn(job, compared * WARM_UP_SHARE, spark);
    return takeTurn(job, compared, spark);
  };
  await runCase(job, 'Spark', warmTurn, await runDredge(job, compared));
}

const jobs = JOBS.filter(({ name }) => flags.jobs.includes(name));
let peers: Peers | undefined;
try {
  printRow(HEADINGS);
  printRow(HEADINGS.map((_, column) => (column < 2 ? '---' : '---:')));
  for (const job of jobs) await runDredge(job, job.sizes.large);
  peers = await startPeers(warehouse);
  for (const job of jobs) await compare(job, peers);
  console.log(['', ...describeMachine(await peerVersions(peers)).map((note) => `- ${note}`)].join('\n'));
} finally {
  await peers?.stop();
  await removeTree(warehouse);
}
