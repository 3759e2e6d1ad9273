import { collect, mapConcurrently } from '../base/concurrency.js';
import { messageOf, NotFoundError } from '../base/errors.js';
import type { Lake } from '../table/catalog.js';
import {
  addressesOf,
  canMatchIn,
  isGlob,
  isPath,
  matches,
  matchesGlob,
  type Addresses,
  type Pattern,
} from './addresses.js';
import { rankFor, type Policy, type PolicySet } from './policies.js';

export interface Selection {
  /** Addresses for `Lake.loadTable`, each table once. */
  readonly tables: readonly string[];
  /** Catalogs that could not be listed. The tables of the others are still selected. */
  readonly unreachable: readonly { readonly catalog: string; readonly reason: string }[];
  /** Patterns that match no table, each with the `file:line` that holds it. */
  readonly unmatched: readonly { readonly pattern: string; readonly source: string }[];
}

interface Candidate extends Addresses {
  readonly address: string;
}

const LOOKUPS_AT_ONCE = 8;

const byName = (name: string): Candidate => ({ address: name, names: [name], place: undefined });

async function listCatalogs(lake: Lake, globs: readonly Pattern[]) {
  const catalogs = lake.catalogNames.filter((catalog) => globs.some((glob) => canMatchIn(catalog, glob)));
  const unreachable: Selection['unreachable'][number][] = [];
  const listings = await mapConcurrently(catalogs, LOOKUPS_AT_ONCE, (catalog) =>
    collect(lake.listTables(catalog)).catch((error: unknown) => {
      unreachable.push({ catalog, reason: messageOf(error) });
      return [];
    }),
  );
  return { listed: listings.flat().map(byName), unreachable };
}

/** A table that is there but fails to load is selected, so that its failure is reported with the run. */
async function lookUp({ catalogs }: PolicySet, lake: Lake, pattern: Pattern): Promise<Candidate[]> {
  const { text, location } = pattern;
  if (location === undefined && !lake.catalogNames.some((catalog) => canMatchIn(catalog, pattern))) return [];
  const address = location ?? text;
  try {
    return [{ address, ...addressesOf(catalogs, address, (await lake.loadTable(address)).location) }];
  } catch (error) {
    if (error instanceof NotFoundError) return [];
    return [location === undefined ? byName(text) : { address, ...addressesOf(catalogs, address, location) }];
  }
}

/** A table that is reached both by a name and by its path goes by the name. */
function distinctAddresses(candidates: readonly Candidate[]): string[] {
  const seen = new Set<string | undefined>();
  const namesFirst = candidates.toSorted((a, b) => Number(isPath(a.address)) - Number(isPath(b.address)));
  const distinct = namesFirst.filter(({ address, names, place }) => {
    const repeated = (isPath(address) ? [place, ...names] : [address]).some((known) => seen.has(known));
    seen.add(address).add(place);
    return !repeated;
  });
  return distinct.map(({ address }) => address).sort();
}

const described = ({ text, source }: Pattern) => ({ pattern: text, source });

/** A glob may be waiting for its tables, so it only has to fit a catalog. */
async function unmatchedAmong(set: PolicySet, lake: Lake, patterns: readonly Pattern[]): Promise<Pattern[]> {
  const isMatched = await mapConcurrently(patterns, LOOKUPS_AT_ONCE, async (pattern) =>
    isGlob(pattern.text)
      ? pattern.text === '*' || lake.catalogNames.some((catalog) => canMatchIn(catalog, pattern))
      : (await lookUp(set, lake, pattern)).length > 0,
  );
  return patterns.filter((_, index) => !isMatched[index]);
}

/** Holds and exclusions that name nothing. A slip in one leaves a table open to deletion. */
export async function unmatchedGuards(set: PolicySet, lake: Lake): Promise<Selection['unmatched']> {
  const guards = set.policies.flatMap(({ settings, tables, exclude }) => [
    ...(settings.hold ? tables : []),
    ...exclude,
  ]);
  return (await unmatchedAmong(set, lake, guards)).map(described);
}

async function selectByPolicies(set: PolicySet, lake: Lake): Promise<Selection> {
  const patterns = set.policies.flatMap(({ tables }) => tables);
  const globs = patterns.filter(({ text }) => isGlob(text));
  const exact = patterns.filter(({ text }) => !isGlob(text));
  const [{ listed, unreachable }, found] = await Promise.all([
    listCatalogs(lake, globs),
    mapConcurrently(exact, LOOKUPS_AT_ONCE, (pattern) => lookUp(set, lake, pattern)),
  ]);
  const candidates = [...found.flat(), ...listed];
  const isSelected = (candidate: Candidate) => (policy: Policy) => rankFor(policy, candidate) !== undefined;
  const isUnmatched = (pattern: Pattern) =>
    !candidates.some((candidate) => matches(pattern, candidate)) &&
    !unreachable.some(({ catalog }) => canMatchIn(catalog, pattern));
  const idleExclusions = set.policies.flatMap(({ exclude }) => exclude).filter(isUnmatched);
  const unmatched = [...patterns.filter(isUnmatched), ...(await unmatchedAmong(set, lake, idleExclusions))];
  return {
    tables: distinctAddresses(candidates.filter((candidate) => set.policies.some(isSelected(candidate)))),
    unreachable,
    unmatched: unmatched.map(described),
  };
}

/** The tables that the policies name; or else those in `only`, which may hold globs, whether a policy names them or not. */
export async function selectTables(set: PolicySet, lake: Lake, only: readonly string[] = []): Promise<Selection> {
  if (only.length === 0) return selectByPolicies(set, lake);
  const globs = only.filter((text) => isGlob(text) && !isPath(text));
  const source = 'command line';
  const { listed, unreachable } = await listCatalogs(
    lake,
    globs.map((text) => ({ text, location: undefined, source })),
  );
  const expand = (text: string): string[] =>
    globs.includes(text) ? listed.map(({ address }) => address).filter((name) => matchesGlob(text, name)) : [text];
  return {
    tables: [...new Set(only.flatMap(expand))],
    unreachable,
    unmatched: globs.filter((glob) => expand(glob).length === 0).map((pattern) => ({ pattern, source })),
  };
}
