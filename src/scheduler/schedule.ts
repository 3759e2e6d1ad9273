/** When a table's sections are due. Pure: the scheduler brings the time, and keeps the memory. */
import { DAY, HOUR, SECOND } from '../base/units.js';
import type { ResolvedPolicy, Window } from '../policy/resolved.js';
import type { Cron } from './cron-timers.js';

/** In the order in which a pass takes them. */
export const SECTIONS = ['compaction', 'expiry', 'orphans'] as const;
export type Section = (typeof SECTIONS)[number];

/** How often `schedule: auto` does each thing. */
export interface Intervals {
  readonly lookMs: number;
  readonly expiryMs: number;
  readonly orphansMs: number;
}

export const DEFAULT_INTERVALS: Intervals = { lookMs: 30 * SECOND, expiryMs: HOUR, orphansMs: DAY };

/** A table as it was found on one look. */
export interface Sighting {
  readonly version: string;
  readonly policy: ResolvedPolicy;
}

/** What is remembered of the last pass that ran a section. */
export interface LastRun {
  /** The table's version, and the section's settings, when that pass was submitted. */
  readonly version: string;
  readonly settings: string;
  readonly at: number;
  /** When there will be work even if the table does not change. */
  readonly againAt: number | undefined;
  /** Passes in a row that failed, or lost to a writer. */
  readonly setbacks: number;
}

export const sectionPolicy = (policy: ResolvedPolicy, section: Section) =>
  section === 'compaction' ? policy.rewrite : policy[section];

export const declaredSections = (policy: ResolvedPolicy): Section[] =>
  SECTIONS.filter((section) => sectionPolicy(policy, section));

export function cronOf(policy: ResolvedPolicy, section: Section): Cron | undefined {
  const expression = sectionPolicy(policy, section)?.schedule ?? 'auto';
  return expression === 'auto' ? undefined : { expression, timezone: policy.window?.timezone ?? 'UTC' };
}

const settingsOf = (policy: ResolvedPolicy, section: Section): string =>
  JSON.stringify([policy.mode, policy.hold, policy.allowShortRetention, sectionPolicy(policy, section)]);

export function isWindowOpen(window: Window | undefined, now: number): boolean {
  if (!window) return true;
  const { startMinute, endMinute, timezone } = window;
  const time = new Date(now).toLocaleTimeString('en-GB', { timeZone: timezone, hourCycle: 'h23' });
  const [hours = 0, minutes = 0] = time.split(':').map(Number);
  const minute = hours * 60 + minutes;
  if (startMinute < endMinute) return minute >= startMinute && minute < endMinute;
  return minute >= startMinute || minute < endMinute;
}

/** Age alone makes versions expire and files orphans, so only compaction can be skipped for an unchanged table. */
export function isAutoDue(
  section: Section,
  { version, policy }: Sighting,
  last: LastRun | undefined,
  now: number,
  intervals: Intervals,
): boolean {
  if (!last || last.settings !== settingsOf(policy, section)) return true;
  if (last.againAt !== undefined && now >= last.againAt) return true;
  if (section === 'compaction') return last.setbacks === 0 && version !== last.version;
  return now - last.at >= (section === 'expiry' ? intervals.expiryMs : intervals.orphansMs);
}

export interface SectionEnd {
  readonly isSetback: boolean;
  /** When files that were too fresh to rewrite stop being so. */
  readonly settlesAt: number | undefined;
}

/** After a setback the pause doubles, from one look up to an hour, so that a broken table costs little. */
export function remember(
  section: Section,
  { version, policy }: Sighting,
  last: LastRun | undefined,
  end: SectionEnd,
  now: number,
  intervals: Intervals,
): LastRun {
  const setbacks = end.isSetback ? (last?.setbacks ?? 0) + 1 : 0;
  const pauseMs = Math.min(intervals.lookMs * 2 ** (setbacks - 1), HOUR);
  const againAt = end.isSetback ? now + pauseMs : end.settlesAt;
  return { version, settings: settingsOf(policy, section), at: now, againAt, setbacks };
}
