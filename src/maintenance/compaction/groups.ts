import { getOrCreate, sumBy } from '../../base/collections.js';
import { GiB, MiB } from '../../base/units.js';
import type { RewritePolicy } from '../../policy/resolved.js';
import type { DataFile } from '../../table/files.js';

export const MOST_FILES_IN_GROUP = 10_000;

/**
 * Each group leaves up to one short file, so it spans several targets. An order holds only within a group, so ordered
 * groups are larger. Below a few hundred MiB, splitting gains nothing.
 */
export const groupLimit = (policy: RewritePolicy, ordered: boolean): number =>
  policy.groupBytes ?? Math.max(4 * policy.targetBytes, ordered ? 8 * GiB : 256 * MiB);

/** An estimate: rows may take more or less room once they are rewritten. */
export const outputCount = (bytes: number, targetBytes: number): number => Math.max(1, Math.round(bytes / targetBytes));

/** Splits files into even groups of neighbours: files written together tend to hold like values. */
export function splitIntoGroups(files: readonly DataFile[], limitBytes: number): DataFile[][] {
  const sorted = files.toSorted(
    (a, b) => (a.addedAt ?? 0) - (b.addedAt ?? 0) || Number(a.location > b.location) - Number(a.location < b.location),
  );
  const load = (file: DataFile): number => Math.max(file.sizeBytes / limitBytes, 1 / MOST_FILES_IN_GROUP);
  const total = sumBy(sorted, load);
  const share = total / Math.ceil(total);

  const groups = new Map<number, DataFile[]>();
  let before = 0;
  for (const file of sorted) {
    // A file joins the group that its middle falls in.
    const index = Math.floor((before + load(file) / 2) / share);
    getOrCreate(groups, index, () => []).push(file);
    before += load(file);
  }
  return [...groups.values()];
}
