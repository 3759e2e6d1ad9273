import type { FileTotals } from '../reports.js';

export interface MetadataReport {
  readonly dryRun: boolean;
  /** What was committed, in words. */
  readonly steps: readonly string[];
  /** Old metadata files. */
  readonly deleted: FileTotals;
  readonly paths: readonly string[];
  /** What was left undone, and why. */
  readonly notes: readonly string[];
}
