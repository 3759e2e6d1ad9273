import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';

export interface Scratch {
  /** This process's own. It is created by whatever first needs it. */
  readonly folder: string;
  remove(): void;
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const STRAGGLERS_MS = 50;

/** A folder that goes when the process ends, however it ends, short of `kill -9`. */
export function claimScratch(parent: string = tmpdir()): Scratch {
  const folder = join(parent, `dredge-${process.pid}-${randomBytes(6).toString('hex')}`);
  const remove = (): void => {
    process.off('exit', remove);
    for (const signal of SIGNALS) process.off(signal, onSignal);
    // The engine's threads may still be adding files.
    rmSync(folder, { recursive: true, force: true, maxRetries: 5, retryDelay: 10 });
  };
  const onSignal = (signal: NodeJS.Signals): void => {
    if (process.listenerCount(signal) > 1) return; // A command that drains first has its own listener.
    try {
      remove();
      // A call that was already with the thread pool can make the folder again. None can start while this blocks.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, STRAGGLERS_MS);
      remove();
    } finally {
      // Not `process.exit`, which waits for a running query. Every step of maintenance is safe to kill.
      process.kill(process.pid, signal);
      process.exit(128 + constants.signals[signal]); // A container's first process is spared its own signals.
    }
  };
  process.on('exit', remove);
  // Ahead of the command's own, so that a `once` listener is still counted.
  for (const signal of SIGNALS) process.prependListener(signal, onSignal);
  return { folder, remove };
}
