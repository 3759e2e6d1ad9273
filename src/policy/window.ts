import { MINUTE } from '../base/units.js';
import type { Window } from './resolved.js';

const MINUTES_A_DAY = 24 * 60;

/** Undefined outside the window. On the night that clocks change, the time can be an hour out. */
export function windowOpenedAt({ startMinute, endMinute, timezone }: Window, now: number): number | undefined {
  const time = new Date(now).toLocaleTimeString('en-GB', { timeZone: timezone, hourCycle: 'h23' });
  const [hours = 0, minutes = 0] = time.split(':').map(Number);
  const elapsed = (hours * 60 + minutes - startMinute + MINUTES_A_DAY) % MINUTES_A_DAY;
  const length = endMinute > startMinute ? endMinute - startMinute : endMinute - startMinute + MINUTES_A_DAY;
  return elapsed < length ? now - (now % MINUTE) - elapsed * MINUTE : undefined;
}

export const isWindowOpen = (window: Window | undefined, now: number): boolean =>
  window === undefined || windowOpenedAt(window, now) !== undefined;

/** What the planner is told of an open window. A typed command ignores a closed one. */
export function windowRequest(window: Window | undefined, now: number): { readonly openedAt: number } | undefined {
  const openedAt = window && windowOpenedAt(window, now);
  return openedAt === undefined ? undefined : { openedAt };
}
