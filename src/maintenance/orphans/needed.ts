import { groupBy } from '../../base/collections.js';
import { messageOf } from '../../base/errors.js';
import { otherViews } from '../../catalogs/other-views.js';
import { baseName, relativeLocation } from '../../storage/location.js';
import type { Table } from '../../table/table.js';
import type { TrashedFile, TrashedRun } from './ledger.js';
import { encodings, placeOfAbsent } from './spellings.js';

export interface Needed {
  readonly files: ReadonlySet<TrashedFile>;
  /** Set when the table could not be read for want of one of `files`. It may need more. */
  readonly failure?: unknown;
}

/** In doubt it is, since a file that is restored in vain does no harm. */
function mayBeSameFile(table: Table, reference: string, origin: string): boolean {
  const path = relativeLocation(table.location, origin);
  const isAlias = (spelling: string): boolean =>
    path !== undefined && spelling.endsWith(`/${path}`) && relativeLocation(table.location, spelling) === undefined;
  const place = placeOfAbsent(origin);
  return encodings(reference).some((spelling) => placeOfAbsent(spelling) === place || isAlias(spelling));
}

/** Where a log goes on naming what has expired, only the versions that the last expiry kept count. */
async function oldestKeptBy(head: Table, runs: readonly TrashedRun[]): Promise<bigint | undefined> {
  const kept = runs.flatMap(({ oldestKept }) => oldestKept ?? []);
  if (kept.length === 0) return undefined;
  const [first] = await head.versions();
  return [...kept, first?.id ?? 0n].reduce((a, b) => (a > b ? a : b));
}

/** The trashed files that `head` needs after all. */
export async function neededFiles(head: Table, runs: readonly TrashedRun[]): Promise<Needed> {
  const files = new Set<TrashedFile>();
  try {
    for (const alike of groupBy(runs, ({ cause }) => cause).values()) {
      const trashed = alike.flatMap((run) => run.files);
      if (trashed.length === 0) continue;
      const byName = groupBy(trashed, ({ origin }) => baseName(origin));
      const views = await otherViews(head);
      for (const references of [head.referencedFiles(await oldestKeptBy(head, alike)), views.referencedFiles()]) {
        for await (const reference of references) {
          for (const name of encodings(baseName(reference))) {
            for (const file of byName.get(name) ?? []) if (mayBeSameFile(head, reference, file.origin)) files.add(file);
          }
        }
      }
    }
    return { files };
  } catch (failure) {
    // The file that a slow writer committed may be a manifest, without which there is no telling what else it did.
    const message = messageOf(failure);
    const wanted = runs.flatMap((run) => run.files).filter(({ origin }) => message.includes(`/${baseName(origin)}`));
    if (wanted.length === 0) throw failure;
    return { files: new Set([...files, ...wanted]), failure };
  }
}
