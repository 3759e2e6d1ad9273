import { setTimeout as sleep } from 'node:timers/promises';

/** Times are milliseconds since the epoch. */
export interface Clock {
  now(): number;
  sleep(ms: number): Promise<void>;
}

export const systemClock: Clock = { now: () => Date.now(), sleep: (ms) => sleep(ms) };

/** Exponential, with full jitter so that racing processes fall out of step. Attempts count from 0. */
export const backoffMs = (attempt: number, firstMs: number, longestMs: number): number =>
  Math.random() * Math.min(longestMs, firstMs * 2 ** attempt);
