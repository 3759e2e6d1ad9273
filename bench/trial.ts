/** One contender's turns at one workload, each checked: a fast run that did less than the others must not count. */
import { deepStrictEqual } from 'node:assert';
import { join } from 'node:path';
import { sumBy } from '../src/base/collections.js';
import type { Contender } from './contenders.js';
import type { Peers } from './peers.js';
import { dataFiles, freshCopy, readContents, type BenchTable } from './tables.js';
import type { Usage } from './usage.js';
import { CODEC, type Format, type Workload } from './workloads.js';

export interface Sample extends Usage {
  readonly outputFiles: number;
  readonly outputBytes: number;
}

export interface Trial {
  readonly workload: string;
  readonly format: Format;
  readonly label: string;
  readonly samples: readonly Sample[];
}

const codecsOf = ({ deltars }: Peers, paths: readonly string[]) =>
  deltars.python<string[]>('return {pq.read_metadata(p).row_group(0).column(0).compression.lower() for p in paths}', {
    paths,
  });

/** Undefined if the contender does not handle the table's format. */
export async function runTrial(
  peers: Peers,
  { on, isPeer }: Contender,
  workload: Workload,
  table: BenchTable,
  repeats: number,
): Promise<Trial | undefined> {
  const entry = on[table.format];
  if (!entry) return undefined;
  const title = `${workload.name}, ${table.format}, ${entry.label}`;

  const takeSample = async (turn: string): Promise<Sample> => {
    await freshCopy(table);
    const { result: replaced, usage } = await entry.rewrite(table, workload, peers);
    console.error(`${title}, ${turn}: ${usage.seconds.toFixed(2)} s`);

    // Bin-packing may leave a last file that has a bin to itself.
    if (replaced < table.inputs.size - 1)
      throw new Error(`${title} replaced ${replaced} of ${table.inputs.size} files`);
    const outputs = [...(await dataFiles(table.location))].filter(([path]) => !table.inputs.has(path));
    const paths = outputs.map(([path]) => join(table.location, path));
    deepStrictEqual(await codecsOf(peers, paths), [CODEC.name], `${title} did not write ${CODEC.name}`);
    if (!isPeer) deepStrictEqual(await readContents(peers, table), table.contents, `${title} changed the rows`);
    return { ...usage, outputFiles: outputs.length, outputBytes: sumBy(outputs, ([, bytes]) => bytes) };
  };

  if (isPeer) await takeSample('warm-up');
  const samples: Sample[] = [];
  for (let turn = 1; turn <= repeats; turn++) samples.push(await takeSample(`run ${turn}`));
  return { workload: workload.name, format: table.format, label: entry.label, samples };
}
