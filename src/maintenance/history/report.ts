import type { Version } from '../../table/table.js';

export interface VersionReport extends Pick<Version, 'operation' | 'effect' | 'refs'> {
  readonly id: string;
  /** An ISO time. */
  readonly createdAt: string;
}

export interface RollbackReport {
  readonly dryRun: boolean;
  /** `unchanged`: the table is at the target already. A dry run that would be refused is refused too. */
  readonly status: 'rolled-back' | 'unchanged' | 'yielded';
  /** The version that was current before. */
  readonly from: string | undefined;
  readonly to: VersionReport;
  /** The version that is current afterwards. Undefined in a dry run. */
  readonly version: string | undefined;
  /** The writers' commits that are undone, oldest first. */
  readonly discarded: readonly VersionReport[];
}

export const versionReport = ({ id, createdAt, operation, effect, refs }: Version): VersionReport => ({
  id: String(id),
  createdAt: new Date(createdAt).toISOString(),
  operation,
  effect,
  refs,
});
