import { createHash } from 'node:crypto';
import type { Logger } from 'pino';
import type { Clock } from '../base/clock.js';
import { messageOf } from '../base/errors.js';
import { SECOND } from '../base/units.js';
import { COMMIT_INTERVAL_MS } from '../maintenance/index.js';
import { placeOf } from '../policy/addresses.js';
import type { Config, PolicySet } from '../policy/index.js';
import type { Lake } from '../table/catalog.js';
import type { Engine } from '../table/engine.js';
import type { Table } from '../table/table.js';
import { LivePolicies } from './live-policies.js';
import type { PassPayloads, PassProgress, PassResult, TableIdentity } from './pass/payloads.js';
import { Rewriter } from './pass/rewriter.js';
import { PassSteps } from './pass/steps.js';
import { ATTEMPTS } from './pass/tools.js';
import type { QueueBackend } from './queue/backend.js';
import { Flows } from './queue/flows.js';
import type { Section } from './schedule.js';
import { occupyScratch } from './scratch.js';

/** Passes mostly wait, for the store or for their groups. Groups share the engine's threads and memory. */
const PASSES_AT_ONCE = 8;
const GROUPS_AT_ONCE = 3;
const RETRY_MS = SECOND;

/** What a command has wired together. The caller closes them. */
export interface Parts {
  readonly config: Config;
  /** As loaded at the start. They are read again before every step. */
  readonly policies: PolicySet;
  readonly lake: Lake;
  readonly engine: Engine;
  readonly logger: Logger;
  readonly clock: Clock;
  /** This process's own, beside those of other processes. */
  readonly scratchFolder: string;
  readonly retryMs?: number;
  readonly commitIntervalMs?: number;
}

export interface PassTarget extends TableIdentity {
  /** The same under every name of a table. A copy has its original's UUID, so the place counts too. */
  readonly key: string;
}

interface PassOptions {
  readonly allowShortRetention?: boolean;
  readonly onlyFolds?: boolean;
  readonly onProgress?: (progress: PassProgress) => void;
}

export const targetOf = ({ name, uuid, location }: Table): PassTarget => ({
  table: name,
  uuid,
  key: createHash('sha256')
    .update(`${uuid}\n${placeOf(location)}`)
    .digest('hex'),
});

/** This process's end of the queue: it submits passes, and works on anyone's. Closing it closes the backend. */
export class Maintainer {
  readonly policies: LivePolicies;
  private readonly flows: Flows<PassPayloads>;
  private leaveScratch: (() => void) | undefined;

  constructor(
    readonly parts: Parts,
    readonly backend: QueueBackend,
  ) {
    this.policies = new LivePolicies(parts.config, parts.logger, parts.policies);
    this.flows = new Flows(backend, { logger: parts.logger, attempts: ATTEMPTS, retryMs: parts.retryMs ?? RETRY_MS });
  }

  async work(): Promise<void> {
    const { retryMs = RETRY_MS, commitIntervalMs = COMMIT_INTERVAL_MS, config, scratchFolder } = this.parts;
    this.leaveScratch = occupyScratch(scratchFolder);
    const tools = { ...this.parts, policies: this.policies, retryMs, commitIntervalMs };
    const rewriter = new Rewriter(tools);
    const steps = new PassSteps(rewriter, tools);
    await this.flows.work({
      pass: (job) => steps.run(job),
      group: (job) => rewriter.run(job),
      passesAtOnce: PASSES_AT_ONCE,
      groupsAtOnce: config.worker.concurrency ?? GROUPS_AT_ONCE,
    });
  }

  /** Never throws: whatever goes wrong is in the report. */
  async pass(
    { key, table, uuid }: PassTarget,
    sections: readonly Section[],
    { allowShortRetention, onlyFolds, onProgress }: PassOptions = {},
  ): Promise<PassResult> {
    if (sections.length === 0) return { report: { table } };
    try {
      const state = { table, uuid, sections, allowShortRetention, onlyFolds, failures: 0, report: { table } };
      return await this.flows.run(key, state, onProgress);
    } catch (error) {
      return { report: { table, error: messageOf(error) } };
    }
  }

  async close(): Promise<void> {
    await this.flows.close();
    await this.backend.close();
    this.leaveScratch?.();
  }
}

export async function openRedisBackend(url: string): Promise<QueueBackend> {
  return (await import('./queue/redis.js')).openRedisQueue(url);
}

/** The queue that the config names, or else the embedded one in `queueFolder`, whose lock the caller holds. */
export async function openBackend({ config, logger }: Parts, queueFolder: string): Promise<QueueBackend> {
  if (config.queue !== undefined) return openRedisBackend(config.queue);
  return (await import('./queue/embedded.js')).openEmbeddedQueue(queueFolder, logger);
}
