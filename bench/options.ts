import { homedir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { CONTENDERS } from './contenders.js';
import { FORMATS, WORKLOADS, type Format } from './workloads.js';

interface Flags {
  readonly workloads: readonly string[];
  readonly formats: readonly Format[];
  readonly contenders: readonly string[];
  readonly scale: number;
  readonly repeats: number;
  readonly cache: string;
}

const namesOf = (items: readonly { readonly name: string }[]) => items.map(({ name }) => name);

export const someOf = (flag: string, all: readonly string[], what = flag) =>
  new Option(`--${flag} <names...>`, `the ${what} to run`).choices(all).default(all, 'all');

export function positive(text: string): number {
  if (Number.isFinite(Number(text)) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Expected a number above zero.');
}

export function parseOptions() {
  const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'dredge/bench');
  const flags = new Command('npm run bench --')
    .description('Times Dredge beside Spark and delta-rs on the same tables, and prints a Markdown table.')
    .addOption(someOf('workloads', namesOf(WORKLOADS)))
    .addOption(someOf('formats', FORMATS))
    .addOption(someOf('contenders', namesOf(CONTENDERS)))
    .option('--scale <factor>', 'multiplies the number of files', positive, 1)
    .option('--repeats <n>', 'timed runs for each median', (text) => Math.ceil(positive(text)), 3)
    .option('--cache <folder>', 'where generated tables are kept; one benchmark at a time may use it', cache)
    .parse()
    .opts<Flags>();
  return {
    ...flags,
    contenders: CONTENDERS.filter(({ name }) => flags.contenders.includes(name)),
    workloads: WORKLOADS.filter(({ name }) => flags.workloads.includes(name)).map((workload) => ({
      ...workload,
      dataset: { ...workload.dataset, files: Math.ceil(workload.dataset.files * flags.scale) },
    })),
  };
}
