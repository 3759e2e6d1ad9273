/** What can be told from the files alone, with no catalog at hand. */
import { messageOf } from '../base/errors.js';
import { canMatchIn, placeOf } from './addresses.js';
import type { PolicySet } from './policies.js';
import { explainPolicy } from './resolve.js';
import type { Selection } from './select.js';

/** Resolves each pattern as if it were a table's name. That finds the ties which any table it matches would meet. */
export function patternConflicts(set: PolicySet): string[] {
  const conflicts = new Set<string>();
  for (const { text, location } of set.policies.flatMap(({ tables }) => tables)) {
    const addresses =
      location === undefined ? { names: [text], place: undefined } : { names: [], place: placeOf(location) };
    try {
      explainPolicy(set, { name: text, location: '', properties: {}, settings: {} }, {}, addresses);
    } catch (error) {
      conflicts.add(messageOf(error));
    }
  }
  return [...conflicts];
}

/** Patterns that name no configured catalog. */
export const strayPatterns = ({ policies, catalogs }: PolicySet): Selection['unmatched'] =>
  policies
    .flatMap(({ tables, exclude }) => [...tables, ...exclude])
    .filter((pattern) => !pattern.location && !Object.keys(catalogs).some((catalog) => canMatchIn(catalog, pattern)))
    .map(({ text, source }) => ({ pattern: text, source }));
