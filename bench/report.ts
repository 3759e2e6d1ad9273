/** The results as Markdown. */
import { cpus, totalmem } from 'node:os';
import { sumBy } from '../src/base/collections.js';
import { GiB, MiB } from '../src/base/units.js';
import { CORES, SPARK_HEAP_GIB } from './peers.js';
import type { BenchTable } from './tables.js';
import type { Sample, Trial } from './trial.js';
import { CODEC, type Workload } from './workloads.js';

const TEXT_HEADINGS = ['workload', 'format', 'engine'];
const NUMBER_HEADINGS = ['time (s)', 'range (s)', 'ratio', 'CPU (s)', 'peak (MiB)', 'files out', 'MiB out'];

/** NaN where it was not measured. */
function median({ samples }: Trial, key: keyof Sample): number {
  const sorted = samples.map((sample) => sample[key] ?? NaN).sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

export const fixed = (value: number, digits: number) => (Number.isNaN(value) ? 'n/a' : value.toFixed(digits));

function cells(trial: Trial, trials: readonly Trial[]): string[] {
  const first = trials.find(({ workload, format }) => workload === trial.workload && format === trial.format) ?? trial;
  const times = trial.samples.map(({ seconds }) => seconds);
  return [
    trial.workload,
    trial.format,
    trial.label,
    fixed(median(trial, 'seconds'), 2),
    `${fixed(Math.min(...times), 1)}–${fixed(Math.max(...times), 1)}`,
    `${fixed(median(trial, 'seconds') / median(first, 'seconds'), 2)}×`,
    fixed(median(trial, 'cpuSeconds'), 1),
    fixed(median(trial, 'peakBytes') / MiB, 0),
    fixed(median(trial, 'outputFiles'), 0),
    fixed(median(trial, 'outputBytes') / MiB, 1),
  ];
}

export function resultsTable(trials: readonly Trial[]): string {
  const rule = [...TEXT_HEADINGS.map(() => '---'), ...NUMBER_HEADINGS.map(() => '---:')];
  const rows = [[...TEXT_HEADINGS, ...NUMBER_HEADINGS], rule, ...trials.map((trial) => cells(trial, trials))];
  return rows.map((row) => `| ${row.join(' | ')} |`).join('\n');
}

export function describeInput({ name, targetBytes, zorder }: Workload, table: BenchTable): string {
  const size = fixed(sumBy([...table.inputs.values()], (bytes) => bytes) / MiB, 1);
  const input = `${table.inputs.size} files, ${table.contents.rows.toLocaleString('en')} rows, ${size} MiB`;
  return `${name}, ${table.format}: ${input}; target ${targetBytes / MiB} MiB${zorder ? `; by ${zorder.join(', ')}` : ''}.`;
}

export const describeMachine = (versions: string): string[] => [
  `${CORES} cores of ${cpus()[0]?.model}, ${fixed(totalmem() / GiB, 0)} GiB, ${process.platform} ${process.arch}.`,
  `Node ${process.versions.node}, ${versions}.`,
];

export const describeMethod = (repeats: number, versions: string): string[] => [
  `Medians of ${repeats}, each from a fresh copy on local disk. Outputs are ${CODEC.name} level ${CODEC.level}.`,
  'The ratio is the time over that of the first engine on the same workload and format.',
  'Dredge is timed as a whole process, verification included. Peers are timed for the call alone, after a warm-up.',
  `A peer's peak memory is that of its long-lived process. Spark's heap may grow to ${SPARK_HEAP_GIB} GiB.`,
  ...describeMachine(versions),
];
