import type { DataFile } from '../../table/files.js';
import type { Verdict } from './selection.js';

export interface FoldRules {
  readonly minFiles: number;
  /** Another compactor would not notice an equality delete becoming a position delete, and would resurrect its rows. */
  readonly soleCompactor?: boolean;
}

/**
 * Whether to fold the deletes of a partition's files that are not being rewritten. It takes all of them or none: a
 * delete file goes only once every file that it applies to has been folded.
 */
export function judgeDeletes(files: readonly DataFile[], { minFiles, soleCompactor }: FoldRules): Verdict {
  const most = (count: (file: DataFile) => number): number =>
    files.reduce((max, file) => Math.max(max, count(file)), 0);
  const positions = ({ deletes }: DataFile): number => deletes?.positionFiles ?? 0;
  const equalities = ({ deletes }: DataFile): number => deletes?.equalityFiles ?? 0;
  const enough = Math.max(2, minFiles);

  const foldable = most((file) => positions(file) + (soleCompactor ? equalities(file) : 0));
  if (foldable >= enough) {
    const obstacle = files.find((file) => file.obstacle !== undefined)?.obstacle;
    if (obstacle !== undefined)
      return { kind: 'skip', reason: `its delete files also apply to a file that stays: ${obstacle}` };
    return {
      kind: 'rewrite',
      reason: `up to ${foldable} delete files apply to a data file that is not due for a rewrite`,
    };
  }
  if (most(equalities) < enough) return { kind: 'tidy' };
  return { kind: 'skip', reason: 'its equality deletes wait for delete-ratio, the window or sole-compactor: true' };
}
