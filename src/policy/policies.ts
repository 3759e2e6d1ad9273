import { readdir, realpath, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { hasErrorCode, messageOf } from '../base/errors.js';
import { matches, placeOf, specificity, type Addresses, type Catalogs, type Pattern } from './addresses.js';
import type { Config } from './config.js';
import { ConfigError } from './problems.js';
import type { Stated } from './settings.js';

export interface Policy extends Stated {
  readonly name: string | undefined;
  /** `file:line`. */
  readonly source: string;
  readonly tables: readonly Pattern[];
  readonly exclude: readonly Pattern[];
}

export interface PolicySet {
  readonly policies: readonly Policy[];
  /** They tell which names a table's location has. */
  readonly catalogs: Catalogs;
}

/** How specifically the policy names the table, or undefined if it does not apply. */
export function rankFor(policy: Policy, addresses: Addresses): number | undefined {
  if (policy.exclude.some((pattern) => matches(pattern, addresses))) return undefined;
  const ranks = policy.tables.filter((pattern) => matches(pattern, addresses)).map(specificity);
  return ranks.length > 0 ? Math.max(...ranks) : undefined;
}

const YAML_NAME = /\.ya?ml$/i;

/** Follows links, each target once. Hidden names are editors' and Kubernetes' copies of the same files. */
async function yamlFiles(path: string, seen: Set<string>, named: boolean): Promise<string[]> {
  const real = await realpath(path);
  if (seen.has(real)) return [];
  seen.add(real);
  if (!(await stat(real)).isDirectory()) return named || YAML_NAME.test(path) ? [path] : [];
  const files: string[] = [];
  for (const name of (await readdir(path)).sort()) {
    if (!name.startsWith('.')) files.push(...(await yamlFiles(join(path, name), seen, false)));
  }
  return files;
}

/** Throws `ConfigError` rather than go on without a policy: the one that cannot be read may be a hold. */
export async function loadPolicies({ file, policies: paths, catalogs }: Config): Promise<PolicySet> {
  const seen = new Set(file === undefined ? [] : [placeOf(file)]);
  const files: string[] = [];
  for (const path of paths) {
    try {
      files.push(...(await yamlFiles(path, seen, true)));
    } catch (error) {
      const missing = hasErrorCode(error, 'ENOENT') && `${(error as NodeJS.ErrnoException).path} does not exist`;
      throw new ConfigError([{ file: file ?? path, key: 'policies', message: missing || messageOf(error) }]);
    }
  }
  if (files.length === 0) return { policies: [], catalogs };
  const { readPolicyFiles } = await import('./policy-file.js');
  return { policies: await readPolicyFiles(files, dirname(file ?? '.')), catalogs };
}
