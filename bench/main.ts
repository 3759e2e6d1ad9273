/**
 * `npm run bench`: Dredge beside Spark and delta-rs. Progress goes to stderr, and the results to stdout.
 *
 * `workloads.ts` says what is measured, `contenders.ts` how each engine is asked, and `trial.ts` what is checked.
 */
import { mkdir, realpath } from 'node:fs/promises';
import { parseOptions } from './options.js';
import { peerVersions, startPeers } from './peers.js';
import { describeInput, describeMethod, resultsTable } from './report.js';
import { cachedTable, discard, warehouseIn } from './tables.js';
import { runTrial, type Trial } from './trial.js';

const { workloads, formats, contenders, repeats, ...options } = parseOptions();
await mkdir(options.cache, { recursive: true });
const cache = await realpath(options.cache);
const peers = await startPeers(warehouseIn(cache));
try {
  const method = describeMethod(repeats, await peerVersions(peers));
  const inputs: string[] = [];
  const trials: Trial[] = [];
  for (const workload of workloads) {
    for (const format of formats) {
      const table = await cachedTable(peers, cache, workload.dataset, format);
      inputs.push(describeInput(workload, table));
      for (const contender of contenders) {
        const trial = await runTrial(peers, contender, workload, table, repeats);
        if (trial) trials.push(trial);
      }
      await discard(table.location);
    }
  }
  console.log([resultsTable(trials), '', ...[...inputs, ...method].map((note) => `- ${note}`)].join('\n'));
} finally {
  await peers.stop();
}
