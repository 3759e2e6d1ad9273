import type { GlobalOptions } from './options.js';
import { isTerminal } from './output.js';

const STEPS = 1000;

/** Shows a bar on stderr while `work` runs, if a person is watching. `work` reports the share done, from 0 to 1. */
export async function withProgress<T>(
  { json, logLevel }: GlobalOptions,
  label: string,
  work: (onProgress: ((done: number) => void) | undefined) => Promise<T>,
): Promise<T> {
  if (json || logLevel || !isTerminal(process.stderr)) return work(undefined);
  const { SingleBar, Presets } = (await import('cli-progress')).default;
  const format = `${label} {bar} {percentage}% · {duration_formatted}`;
  // With `linewrap` it leaves the terminal's modes alone, so a kill has nothing to restore.
  const bar = new SingleBar({ format, barsize: 30, clearOnComplete: true, linewrap: true }, Presets.shades_classic);
  bar.start(STEPS, 0);
  try {
    return await work((done) => bar.update(Math.round(done * STEPS)));
  } finally {
    bar.stop();
  }
}
