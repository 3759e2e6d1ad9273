import type { CommitOutcome, Version } from './table.js';

/** A version is kept if it is younger than `olderThanMs`, or among the newest `keepLast`. */
export interface Retention {
  readonly olderThanMs: number;
  readonly keepLast: number;
  /** For formats whose log outlives the data that it names. */
  readonly logOlderThanMs: number | undefined;
}

export interface ExpiredFile {
  readonly location: string;
  /** Undefined where the table does not record it. */
  readonly sizeBytes: number | undefined;
}

export interface ExpiryPlan {
  /** Versions that can be read now, and cannot afterwards. */
  readonly versions: readonly bigint[];
  /** Branches and tags that have outlived their own maximum age. */
  readonly refs: readonly string[];
  /** The oldest version of the main line that stays readable. */
  readonly oldestKept: Version | undefined;
  /** What keeps versions that the retention alone would drop, in words. */
  readonly pins: readonly string[];
  /** Files that only dropped versions need. The caller deletes them after the commit. */
  readonly files: readonly ExpiredFile[];
  /** What the commit itself does besides, in words: a checkpoint to write, log entries to remove. */
  readonly upkeep: readonly string[];
  /** One attempt, which never deletes `files`. Undefined when the metadata needs no change. */
  readonly commit: (() => Promise<CommitOutcome>) | undefined;
}

export interface OrphanScope {
  /** True for what is never an orphan, given its path below the table's location. */
  readonly spares: (relativePath: string) => boolean;
  /** True if this unreferenced object shows that another table lives here too. Asked before `spares`. */
  readonly belongsToAnotherTable: (relativePath: string) => Promise<boolean>;
  /** A stopped streaming writer may yet commit files that were written from this time on. */
  readonly sparesSince: { readonly time: number; readonly reason: string } | undefined;
}

/** The part of a table that drops its history, and knows which files it needs. */
export interface Pruning {
  planExpiry(retention: Retention, now: number): Promise<ExpiryPlan>;
  /**
   * Every location that any version the metadata knows can need, repeats allowed. Throws rather than leave one out.
   * Where a format cannot drop versions from its metadata, `oldestKept` leaves out what only older ones need.
   */
  referencedFiles(oldestKept?: bigint): AsyncIterable<string>;
  orphanScope(now: number): OrphanScope;
}
