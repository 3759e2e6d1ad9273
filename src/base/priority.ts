import { readdirSync } from 'node:fs';
import { getPriority, setPriority } from 'node:os';

/** A third of the weight. Less would let other programs on the machine starve the rewrites. */
const NICER_BY = 5;
const NICEST = 19;

let lowered: number | undefined;

/**
 * Lets this thread go before all others of the process, now and later, so that it answers requests and renews locks
 * while rewrites keep every core busy. Only on Linux does each thread have a priority of its own.
 */
export function favourThisThread(): void {
  if (process.platform !== 'linux') return;
  lowered = Math.min(NICEST, getPriority() + NICER_BY);
  lowerOtherThreads();
}

/** A thread takes the priority of the one that starts it, so the favoured one calls this after starting some. */
export function lowerOtherThreads(): void {
  if (lowered === undefined) return;
  try {
    for (const id of readdirSync('/proc/self/task').map(Number)) if (id !== process.pid) setPriority(id, lowered);
  } catch {
    // A sandbox may forbid it, and a thread may have just ended. Only response times suffer.
  }
}
