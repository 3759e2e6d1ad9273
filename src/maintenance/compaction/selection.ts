import { sumBy } from '../../base/collections.js';
import type { RewritePolicy } from '../../policy/resolved.js';
import type { DataFile } from '../../table/files.js';
import { originOf } from './file-names.js';

/** Which files are worth rewriting. Pure rules over one file, or over one partition's candidates. */
export interface SelectionRules extends Pick<RewritePolicy, 'targetBytes' | 'minFiles' | 'deleteRatio'> {
  /** The tag of the order that files should have, if any. */
  readonly orderTag: string | undefined;
  /** Takes every file that holds deleted rows. */
  readonly purge?: boolean;
  /** Takes every file. */
  readonly all?: boolean;
}

export type Verdict =
  | { readonly kind: 'rewrite'; readonly reason: string }
  | { readonly kind: 'skip'; readonly reason: string }
  | { readonly kind: 'tidy' };

/** Outputs miss the target a little. Counting those as small would repack them for ever. */
const SMALL_SHARE_OF_TARGET = 0.75;

export const isSmall = (file: DataFile, targetBytes: number): boolean =>
  file.sizeBytes < targetBytes * SMALL_SHARE_OF_TARGET;

export const lacksOrder = (file: DataFile, orderTag: string | undefined): boolean =>
  orderTag !== undefined && originOf(file.location)?.orderTag !== orderTag;

const holdsManyDeletes = ({ deletedRowCount, rowCount }: DataFile, rules: SelectionRules): boolean =>
  deletedRowCount > 0 && (rules.purge === true || deletedRowCount >= rules.deleteRatio * (rowCount ?? 0));

export const isCandidate = (file: DataFile, rules: SelectionRules): boolean =>
  rules.all === true ||
  isSmall(file, rules.targetBytes) ||
  lacksOrder(file, rules.orderTag) ||
  holdsManyDeletes(file, rules);

/** What one earlier run left is already as merged as it gets at this target size, so it counts as one file. */
function mergeableCount(files: readonly DataFile[], targetBytes: number): number {
  const sources = files.map(({ location }) => {
    const origin = originOf(location);
    return origin !== undefined && origin.targetBytes >= targetBytes ? origin.runId : location;
  });
  return new Set(sources).size;
}

const bytesOf = (files: readonly DataFile[]): number => sumBy(files, (file) => file.sizeBytes);

/** All of a partition's candidates are rewritten or none, so that a second run finds nothing left to do. */
export function judgePartition(candidates: readonly DataFile[], rules: SelectionRules): Verdict {
  const rewrite = (reason: string): Verdict => ({ kind: 'rewrite', reason });
  if (rules.all) return rewrite('every file was asked for');

  const small = candidates.filter((file) => isSmall(file, rules.targetBytes));
  const mergeable = mergeableCount(small, rules.targetBytes);
  if (mergeable >= Math.max(2, rules.minFiles)) return rewrite(`${small.length} small files`);
  if (candidates.some((file) => holdsManyDeletes(file, rules))) return rewrite('files hold deleted rows');

  // Waiting until new bytes match the clustered bytes they join keeps a trickle from rewriting those on every pass.
  const unclustered = candidates.filter((file) => lacksOrder(file, rules.orderTag));
  if (unclustered.length > 0 && 2 * bytesOf(unclustered) >= bytesOf(candidates)) {
    return rewrite(`${unclustered.length} ${unclustered.length === 1 ? 'file is' : 'files are'} not clustered`);
  }
  if (mergeable < 2 && unclustered.length === 0) return { kind: 'tidy' };
  return { kind: 'skip', reason: `fewer than ${rules.minFiles} small files in the partition (min-files)` };
}
