/** When a table's sections are due. Pure: the scheduler brings the time, and keeps the memory. */
import { DAY, HOUR, SECOND } from '../base/units.js';
import type { ResolvedPolicy } from '../policy/resolved.js';
import { isWindowOpen } from '../policy/window.js';
import type { Cron } from './cron-timers.js';

/**
 * In the order in which a pass takes them. Orphans come first, so that they are judged on the table that a plan saw.
 * No policy declares `trash`: it restores trashed files that the table has come to need.
 */
export const SECTIONS = ['trash', 'orphans', 'compaction', 'expiry', 'metadata'] as const;
export type Section = (typeof SECTIONS)[number];

/** How often `schedule: auto` does each thing. */
export interface Intervals {
  readonly lookMs: number;
  readonly expiryMs: number;
  readonly orphansMs: number;
}

export const DEFAULT_INTERVALS: Intervals = { lookMs: 30 * SECOND, expiryMs: HOUR, orphansMs: DAY };

/** A trash with files in it costs a read of all of the table's references. */
const LOOKS_PER_TRASH_CHECK = 4;

/** A table as it was found on one look. */
export interface Sighting {
  readonly version: string;
  readonly policy: ResolvedPolicy;
  /** Whether its format has delete files, which are folded outside the window too. */
  readonly canFold: boolean;
}

/** What is remembered of the last pass that ran a section. */
export interface LastRun {
  /** The table's version, and the section's settings, when that pass was submitted. */
  readonly version: string;
  readonly settings: string;
  readonly at: number;
  readonly wasWindowOpen: boolean;
  /** When there will be work even if the table does not change. */
  readonly againAt: number | undefined;
  /** Passes in a row that failed, or lost to a writer. */
  readonly setbacks: number;
}

export const sectionPolicy = (policy: ResolvedPolicy, section: Section) =>
  section === 'trash' ? undefined : section === 'compaction' ? policy.rewrite : policy[section];

export const declaredSections = (policy: ResolvedPolicy): Section[] =>
  SECTIONS.filter((section) => sectionPolicy(policy, section));

export function cronOf(policy: ResolvedPolicy, section: Section): Cron | undefined {
  const expression = sectionPolicy(policy, section)?.schedule ?? 'auto';
  return expression === 'auto' ? undefined : { expression, timezone: policy.window?.timezone ?? 'UTC' };
}

const settingsOf = (policy: ResolvedPolicy, section: Section): string =>
  JSON.stringify([policy.mode, policy.hold, policy.allowShortRetention, sectionPolicy(policy, section)]);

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
  if (section !== 'compaction')
    return now - last.at >= (section === 'orphans' ? intervals.orphansMs : intervals.expiryMs);
  const hasOpened = !last.wasWindowOpen && isWindowOpen(policy.window, now);
  return hasOpened || (last.setbacks === 0 && version !== last.version);
}

/** A slow writer can commit a trashed file at any time, and readers fail until it is back, so no window applies. */
export function isTrashCheckDue(
  { version, policy }: Sighting,
  lastRuns: Partial<Record<Section, LastRun>>,
  now: number,
  intervals: Intervals,
): boolean {
  if (policy.mode !== 'apply' || (!policy.orphans && policy.expiry?.trashMs === undefined)) return false;
  const [last] = [lastRuns.trash, lastRuns.orphans].flatMap((run) => run ?? []).sort((a, b) => b.at - a.at);
  if (!last) return true;
  return (version !== last.version || last.setbacks > 0) && now - last.at >= LOOKS_PER_TRASH_CHECK * intervals.lookMs;
}

export interface SectionEnd {
  readonly isSetback: boolean;
  /** When files stop being too fresh to rewrite, or have had their grace. */
  readonly againAt: number | undefined;
  readonly wasWindowOpen: boolean;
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
  const againAt = end.isSetback ? now + pauseMs : end.againAt;
  return {
    version,
    settings: settingsOf(policy, section),
    at: now,
    wasWindowOpen: end.wasWindowOpen,
    againAt,
    setbacks,
  };
}
