import type { Storage } from '../storage/storage.js';
import type { ParquetSettings, RowAdjustments, RowOrder, RowSchema } from './engine.js';
import type { DataFile, FileStats, WrittenFile } from './files.js';
import type { Field } from './schema.js';

/** The folder under a table's location that holds Dredge's own records and the trash. */
export const WORK_FOLDER = '_dredge';

export type Action = 'rewrite' | 'expire' | 'remove-orphans';

/** Clustering as users spell it: by column name. */
export type Clustering =
  | { readonly kind: 'zorder'; readonly columns: readonly string[] }
  | {
      readonly kind: 'sort';
      readonly keys: readonly { readonly column: string; readonly descending: boolean; readonly nullsFirst: boolean }[];
    };

/** A value and the table property, or the format's default, that it comes from. */
export interface TableSetting<T> {
  readonly value: T;
  readonly source: string;
  /** False for the format's usual default. */
  readonly explicit: boolean;
}

/** What the table's own properties say about its upkeep. One that does not parse is a `refusal` instead. */
export interface TableSettings {
  readonly targetBytes?: TableSetting<number>;
  readonly olderThanMs?: TableSetting<number>;
  readonly keepLast?: TableSetting<number>;
  readonly logOlderThanMs?: TableSetting<number>;
  /** Clustering that the table demands of every rewrite. A policy may not ask for another. */
  readonly clustering?: TableSetting<Clustering>;
}

export interface Version {
  readonly id: bigint;
  readonly createdAt: number;
  readonly operation: string;
  /** Branches and tags that point at it. */
  readonly refs: readonly string[];
}

export interface MetadataCounts {
  readonly deleteFiles: number;
  /** Files that a reader opens to plan a scan: manifests, or a checkpoint and the log entries after it. */
  readonly planningFiles: number;
}

export interface RewrittenGroup {
  readonly id: string;
  /** The version that the inputs were planned from. */
  readonly baseVersion: bigint;
  /** `RewriteLayout.id` when the outputs were written. */
  readonly layoutId: string;
  /** All from one partition, which the outputs share. */
  readonly inputs: readonly DataFile[];
  readonly outputs: readonly WrittenFile[];
  readonly order: RowOrder | undefined;
}

export interface RewriteLayout {
  /** Changes whenever `schema` does. Outputs are written under the layout that their task was planned with. */
  readonly id: string;
  readonly schema: RowSchema;
  readonly parquet: ParquetSettings;
}

export interface AbandonedGroup {
  readonly id: string;
  readonly reason: string;
}

/** The end of one attempt at an atomic swap. */
export type CommitOutcome =
  | { readonly kind: 'committed'; readonly version: bigint | undefined }
  | { readonly kind: 'raced'; readonly reason: string } // Nothing landed: reload and try again.
  | { readonly kind: 'unknown'; readonly cause: Error }; // It may have landed, or may yet: delete nothing.

export interface RewriteAttempt {
  /** Undefined when every group was abandoned, so that nothing was sent. */
  readonly outcome: CommitOutcome | undefined;
  readonly abandoned: readonly AbandonedGroup[];
}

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

/**
 * One table, frozen at the state in which it was loaded. Loading is cheap; file lists are read on demand. Nothing but
 * `prepareChange` and the commits writes to the store.
 */
export interface Table {
  readonly format: string;
  /** As the user addressed it. */
  readonly name: string;
  /** Changes when the table is dropped and created again. */
  readonly uuid: string;
  readonly location: string;
  /** Folders besides `location` that its settings send new files to. Expiry deletes nothing outside these. */
  readonly otherFolders?: readonly string[];
  /** With the table's own credentials, where its catalog vends some. */
  readonly storage: Storage;
  readonly properties: Readonly<Record<string, string>>;
  readonly settings: TableSettings;
  /** The columns that users see. */
  readonly fields: readonly Field[];
  /** The current snapshot or log version. Undefined before the first. */
  readonly version: bigint | undefined;

  /** The table now under this name, which may be another table: compare `uuid`. */
  reload(): Promise<Table>;
  /** Why the action would be unsafe or is unsupported here, by name. Undefined if it may go ahead. */
  refusal(action: Action): string | undefined;
  /** Checks what only a write can tell, such as conditional puts, before any work is done. Throws `RefusalError`. */
  prepareChange(): Promise<void>;

  /** Oldest first. */
  versions(): Promise<readonly Version[]>;
  metadataCounts(): Promise<MetadataCounts>;
  /** The live data files of the current version, streamed. */
  files(): AsyncIterable<DataFile>;
  /** What the metadata records for a file, with what its partition implies. Holds only what can be trusted. */
  recordedStats(file: DataFile): FileStats;

  rewriteLayout(): RewriteLayout;
  /** Reads the file's deletes. Fails if one is missing or damaged. */
  rowAdjustments(file: DataFile): Promise<RowAdjustments>;
  /** Where to put a new file in the partition of `sibling`. The location ends in `fileName`. */
  newFileLocation(sibling: DataFile, fileName: string): string;
  /**
   * One attempt to swap the groups' inputs for their outputs on top of this state, marked with `commitId`. A group is
   * abandoned unless its base version is an ancestor of this one, and each input is still live with no new deletes.
   */
  commitRewrite(commitId: string, groups: readonly RewrittenGroup[]): Promise<RewriteAttempt>;
  /** The version marked with `commitId`, if there is one after `baseVersion`. */
  findCommit(commitId: string, baseVersion: bigint): Promise<bigint | undefined>;

  planExpiry(retention: Retention, now: number): Promise<ExpiryPlan>;
  /**
   * Every location that any version the metadata knows can need, repeats allowed. Throws rather than leave one out.
   * Where a format cannot drop versions from its metadata, `oldestKept` leaves out what only older ones need.
   */
  referencedFiles(oldestKept?: bigint): AsyncIterable<string>;
  orphanScope(now: number): OrphanScope;
}
