import type { Clustering, MetadataUpkeep, Retention, WriterPatience } from '../table/table.js';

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
  /** Deleted rows and dropped columns leave the live files within this time, whatever their ratio. */
  readonly purgeDeletesWithinMs?: number;
  /** Nothing else compacts the table, so equality deletes may become position deletes. */
  readonly soleCompactor?: boolean;
  readonly partitionSpec?: 'own' | 'current';
}

export interface ExpiryPolicy extends Retention {
  readonly schedule: Schedule;
  /** How long expired files stay in the trash. Undefined deletes them. */
  readonly trashMs?: number;
  /** The wait between the commit and the second look that comes before deleting. */
  readonly graceMs?: number;
}

export interface MetadataPolicy extends MetadataUpkeep {
  readonly schedule: Schedule;
}

export interface OrphansPolicy {
  readonly schedule: Schedule;
  readonly olderThanMs: number;
  readonly trashMs: number;
  /** The greatest share of the table's bytes that one run may take. Undefined: half, and any share of a small table. */
  readonly maxShare?: number;
  /** Custom data and metadata folders that no other table uses. */
  readonly exclusivePaths?: readonly string[];
  readonly writers?: WriterPatience;
}

/** Every setting for one table, once flags, table properties, policies and defaults have had their say. */
export interface ResolvedPolicy {
  readonly mode: 'apply' | 'observe';
  readonly window: Window | undefined;
  /** A legal hold: nothing is expired or deleted. */
  readonly hold: boolean;
  readonly allowShortRetention: boolean;
  readonly trashLocation?: string;
  readonly dollarsPerGbMonth: number;
  /** Undefined sections do not run. */
  readonly rewrite: RewritePolicy | undefined;
  readonly metadata?: MetadataPolicy;
  readonly expiry: ExpiryPolicy | undefined;
  readonly orphans: OrphansPolicy | undefined;
}
