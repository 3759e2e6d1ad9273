import type { Clustering, Retention } from '../table/table.js';

/** `auto`, or a cron expression. */
export type Schedule = string;

export interface Window {
  /** Minutes after local midnight. An end before the start crosses midnight. */
  readonly startMinute: number;
  readonly endMinute: number;
  readonly timezone: string;
}

/** Compaction and clustering are one rewrite, so either section gives one of these. */
export interface RewritePolicy {
  readonly schedule: Schedule;
  readonly targetBytes: number;
  readonly minFiles: number;
  readonly deleteRatio: number;
  readonly settleMs: number;
  /** The most input bytes that one job takes. Undefined leaves it to the planner. */
  readonly groupBytes: number | undefined;
  readonly clustering: Clustering | undefined;
}

export interface ExpiryPolicy extends Retention {
  readonly schedule: Schedule;
}

export interface OrphansPolicy {
  readonly schedule: Schedule;
  readonly olderThanMs: number;
  readonly trashMs: number;
}

/** Every setting for one table, once flags, table properties, policies and defaults have had their say. */
export interface ResolvedPolicy {
  readonly mode: 'apply' | 'observe';
  readonly window: Window | undefined;
  /** A legal hold: nothing is expired or deleted. */
  readonly hold: boolean;
  readonly allowShortRetention: boolean;
  /** Undefined sections do not run. */
  readonly rewrite: RewritePolicy | undefined;
  readonly expiry: ExpiryPolicy | undefined;
  readonly orphans: OrphansPolicy | undefined;
}
