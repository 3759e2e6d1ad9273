/**
 * From `dredge.yaml` and policy files to one resolved policy per table. `settings.ts` lists every key, `values.ts`
 * reads each kind of value, `precedence.ts` and `resolve.ts` decide between sources, and `select.ts` finds the tables.
 * The YAML reader and the schemas load only when there is a file to read.
 */
import type { Lake } from '../table/catalog.js';
import { addressesWithHolds } from './holds.js';
import type { PolicySet } from './policies.js';
import { explainPolicy, resolvePolicy, type PolicySubject } from './resolve.js';
import type { ResolvedPolicy } from './resolved.js';
import type { Settings } from './settings.js';

export { loadConfig, type Config } from './config.js';
export { addressesWithHolds } from './holds.js';
export { patternConflicts, strayPatterns } from './lint.js';
export { configuredTables } from './neighbours.js';
export { loadPolicies, type PolicySet } from './policies.js';
export { ConfigError } from './problems.js';
export { explainPolicy, resolvePolicy, type Explanation } from './resolve.js';
export { selectTables, unmatchedGuards, type Selection } from './select.js';
export type { Settings } from './settings.js';

/** As `resolvePolicy`, for callers that will delete: it also finds a hold on a name that only a catalog knows. */
export async function resolveWithHolds(
  policies: PolicySet,
  lake: Lake,
  table: PolicySubject,
  flags?: Settings,
): Promise<ResolvedPolicy> {
  const policy = resolvePolicy(policies, table, flags);
  if (policy.hold || (!policy.expiry && !policy.orphans && !policy.metadata)) return policy;
  return explainPolicy(policies, table, flags, await addressesWithHolds(policies, lake, table)).policy;
}
