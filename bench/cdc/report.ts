/** The results as Markdown, with a column for each phase. */
import { MiB } from '../../src/base/units.js';
import { fixed } from '../report.js';
import type { Phase } from './phase.js';
import type { Statements } from './writer.js';

function latency({ seconds }: Statements): string {
  const sorted = seconds.toSorted((a, b) => a - b);
  return [0.5, 0.95].map((share) => fixed(sorted[Math.ceil(share * sorted.length) - 1] ?? NaN, 2)).join(' / ');
}

const tries = ({ seconds, failures }: Statements) => `${seconds.length} / ${failures.length}`;
const greatestAndFinal = (counts: readonly number[]) => `${Math.max(...counts)} / ${counts.at(-1)}`;

const MEASURES: Record<string, (phase: Phase) => string | number> = {
  'rewritten (MiB)': ({ bytes }) => fixed((bytes.committed + bytes.wasted) / MiB, 1),
  'of which committed (%)': ({ bytes }) => fixed((100 * bytes.committed) / (bytes.committed + bytes.wasted), 1),
  'maintenance commits': ({ snapshots }) => snapshots.filter(({ operation }) => operation === 'replace').length,
  'appends: committed / failed': ({ appends }) => tries(appends),
  'updates: committed / failed': ({ updates }) => tries(updates),
  'append latency (s): median / p95': ({ appends }) => latency(appends),
  'update latency (s): median / p95': ({ updates }) => latency(updates),
  'data files: greatest / final': ({ snapshots }) => greatestAndFinal(snapshots.map((one) => one.dataFiles)),
  'delete files: greatest / final': ({ snapshots }) => greatestAndFinal(snapshots.map((one) => one.deleteFiles)),
  'final rows': ({ wrongRows }) => (wrongRows === undefined ? 'right' : `WRONG: ${wrongRows}`),
};

export function resultsTable(phases: readonly Phase[]): string {
  const rows = [
    ['', ...phases.map(({ label }) => label)],
    ['---', ...phases.map(() => '---:')],
    ...Object.entries(MEASURES).map(([name, measure]) => [name, ...phases.map(measure)]),
  ];
  return rows.map((row) => `| ${row.join(' | ')} |`).join('\n');
}

const MOST_CAUSES = 5;

/** Why statements and maintenance failed. */
export function causes({ appends, updates, problems }: Phase): string[] {
  const listed = (who: string, all: readonly string[]) =>
    [...new Set(all)].slice(0, MOST_CAUSES).map((cause) => `- ${who}: ${cause}`);
  return [
    ...listed('append', appends.failures),
    ...listed('update', updates.failures),
    ...listed('maintenance', problems),
  ];
}
