import type { Logger } from 'pino';
import type { Clock } from '../../base/clock.js';
import { RefusalError, UsageError } from '../../base/errors.js';
import { isTransient } from '../../maintenance/index.js';
import { resolvePolicy } from '../../policy/index.js';
import type { Lake } from '../../table/catalog.js';
import type { Engine } from '../../table/engine.js';
import type { Table } from '../../table/table.js';
import type { LivePolicies } from '../live-policies.js';
import type { TableIdentity } from './payloads.js';

/** What a worker brings to every job. */
export interface Tools {
  readonly lake: Lake;
  readonly engine: Engine;
  readonly policies: LivePolicies;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly scratchFolder: string;
  /** The pause before a second attempt. Each later one doubles. */
  readonly retryMs: number;
  /** How long finished groups wait for others to share their commit. */
  readonly commitIntervalMs: number;
}

export const ATTEMPTS = 3;

export const POLICY_CHANGED = 'the policy no longer asks for this rewrite';

export const isWorthRetrying = (error: unknown): boolean => isTransient(error) && !(error instanceof UsageError);

export async function loadSameTable(lake: Lake, { table: address, uuid }: TableIdentity): Promise<Table> {
  const table = await lake.loadTable(address);
  if (table.uuid === uuid) return table;
  throw new RefusalError(`${address}: it was dropped and created again while it was being maintained`);
}

export async function isRewriteWanted(policies: LivePolicies, table: Table): Promise<boolean> {
  const { mode, rewrite } = resolvePolicy((await policies.reload()).set, table);
  return mode === 'apply' && rewrite !== undefined;
}
