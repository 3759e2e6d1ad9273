import type { FileTotals } from '../reports.js';

/** What became of expired files that were not simply deleted. */
export interface ExpiryOutcome {
  /** Entries of the table's log that go too. They are not among `paths`, and never wait or go to the trash. */
  readonly logPaths?: readonly string[];
  /** Files that wait for their grace to pass. The first run from `dueAt`, an ISO time, deletes them. */
  readonly deferred?: FileTotals & { readonly dueAt: string };
  /** Set when the files that are reported as deleted go to the trash. */
  readonly trashed?: true;
  readonly trashRun?: string;
  /** What earlier runs had put in the trash, and is now gone for good. */
  readonly purged?: FileTotals;
  /** Trashed files that the table turned out to need, now back in place. */
  readonly restored?: readonly string[];
}
