import { DelayedError, UnrecoverableError, type Job, type Queue, type Worker } from 'bullmq';
import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import { chunk } from '../../base/collections.js';
import { DredgeError, messageOf } from '../../base/errors.js';
import { HOUR, MINUTE, SECOND } from '../../base/units.js';
import type { QueueBackend } from './backend.js';
import { seal, unseal, type Envelope, type GroupJob, type PassJob } from './jobs.js';
import { OutageWatch } from './outage-watch.js';
import { Signal } from './signal.js';

/** What one kind of flow carries. */
export interface Payloads {
  readonly state: unknown;
  readonly progress: unknown;
  readonly result: unknown;
  readonly group: unknown;
  readonly outcome: unknown;
}

export interface Handlers<P extends Payloads> {
  readonly pass: (job: PassJob<P['state'], P['group'], P['outcome'], P['progress']>) => Promise<P['result']>;
  readonly group: (job: GroupJob<P['group']>) => Promise<P['outcome']>;
  readonly passesAtOnce: number;
  readonly groupsAtOnce: number;
}

export interface FlowOptions {
  readonly logger: Logger;
  readonly attempts: number;
  /** The pause before the second attempt. Each later one doubles. */
  readonly retryMs: number;
  /** How long callers wait for a lost connection. */
  readonly outageMs?: number;
}

const [PASSES, GROUPS] = ['passes', 'groups'];
const POLL_MS = 500;
/**
 * A submitter removes its flow on reading the result, so this bounds only those that nobody waited for. By age alone:
 * on PostgreSQL a limit on the count makes every job several times as dear.
 */
const UNCLAIMED = { age: HOUR / SECOND };

/**
 * A flow is one parent job, the pass, with a child job for each file group. The parent stays active while its children
 * run, so that it can commit them as they finish, and so that only a few tables are planned ahead of the workers.
 */
export class Flows<P extends Payloads> {
  private readonly passes: Queue<Envelope, Envelope>;
  private readonly groups: Queue<Envelope, Envelope>;
  private workers: { readonly passes: Worker; readonly groups: Worker } | undefined;
  private readonly passNews = new Signal();
  private readonly groupNews = new Signal();
  private readonly outage: OutageWatch;
  private phase: 'working' | 'draining' | 'drained' = 'working';
  private readonly submissions = new Set<Promise<unknown>>();
  private isClosed = false;
  private lastError = { reason: '', at: 0 };

  constructor(
    private readonly backend: QueueBackend,
    private readonly options: FlowOptions,
  ) {
    const settings = { ...backend.options, streams: { events: { maxLen: 100 } } };
    const open = (name: string) =>
      new backend.classes.Queue(name, settings).on('error', this.logError) as unknown as Queue<Envelope, Envelope>;
    [this.passes, this.groups] = [open(PASSES), open(GROUPS)];
    this.outage = new OutageWatch(backend, options.outageMs ?? 30 * SECOND);
  }

  /** Runs a pass to its end, on any worker. Passes that share a key take turns. */
  async run(key: string, state: P['state'], onProgress?: (progress: P['progress']) => void): Promise<P['result']> {
    const submission = this.submit(key, state, onProgress);
    this.submissions.add(submission);
    try {
      return await submission;
    } finally {
      this.submissions.delete(submission);
    }
  }

  async work(handlers: Handlers<P>): Promise<void> {
    const { lockMs } = this.backend;
    const start = (name: string, concurrency: number, handle: (job: Job<Envelope>) => Promise<unknown>) =>
      new this.backend.classes.Worker<Envelope>(name, async (job) => seal(await handle(job)), {
        ...this.backend.options,
        concurrency,
        lockDuration: lockMs,
        lockRenewTime: lockMs / 4,
        stalledInterval: lockMs / 4,
        maxStalledCount: 3,
        runRetryDelay: SECOND,
      }).on('error', this.logError) as unknown as Worker;
    const passes = start(PASSES, handlers.passesAtOnce, (job) => handlers.pass(this.passJob(job)));
    const groups = start(GROUPS, handlers.groupsAtOnce, (job) =>
      handlers.group({
        passId: job.parent?.id ?? '',
        group: unseal(job.data),
        isLastAttempt: job.attemptsMade + 1 >= (job.opts.attempts ?? 1),
      }),
    );
    passes.on('completed', (job) => this.passNews.notify(job.id)).on('failed', (job) => this.passNews.notify(job?.id));
    groups.on('completed', (job) => this.groupNews.notify(job.parent?.id));
    this.workers = { passes, groups };
    await this.outage.guard(Promise.all([passes.waitUntilReady(), groups.waitUntilReady()]));
  }

  /** Takes no more jobs, lets running groups finish and their passes commit them, and lets go of the connection. */
  async close(): Promise<void> {
    this.phase = 'draining';
    this.outage.hurry();
    const drainGroups = async () => {
      await this.workers?.groups.close();
      this.phase = 'drained';
      this.groupNews.notify();
    };
    await this.outage.guard(Promise.all([drainGroups(), this.workers?.passes.close()])).catch(this.logError);
    this.isClosed = true;
    this.passNews.notify();
    await Promise.allSettled(this.submissions);
    await this.outage.guard(Promise.all([this.passes.close(), this.groups.close()])).catch(this.logError);
    this.outage.stop();
  }

  private async submit(key: string, state: P['state'], onProgress?: (progress: P['progress']) => void) {
    for (;;) {
      if (this.phase !== 'working') throw new DredgeError('Dredge was stopped before this pass began');
      const jobId = randomUUID();
      const settings = { jobId, deduplication: { id: key }, removeOnComplete: UNCLAIMED, removeOnFail: UNCLAIMED };
      const { id = jobId } = await this.outage.guard(this.passes.add('pass', seal(state), settings));
      const ended = await this.waitForEnd(id, onProgress);
      // Someone else's pass may cover other sections, or an older state. One that vanished went with a flushed queue.
      if (id !== jobId || !ended) continue;
      await this.outage.guard(ended.remove()).catch(this.logError);
      if (!ended.returnvalue) throw new DredgeError(ended.failedReason ?? 'The pass failed');
      return unseal<P['result']>(ended.returnvalue);
    }
  }

  private async waitForEnd(id: string, onProgress?: (progress: P['progress']) => void) {
    for (;;) {
      const [isLastLook, news] = [this.isClosed, this.isClosed ? undefined : this.passNews.wait(id, POLL_MS)];
      const job = await this.outage.guard(this.passes.getJob(id));
      if (!job || job.finishedOn) {
        this.passNews.notify(id);
        return job;
      }
      if (isLastLook) throw new DredgeError('Dredge was stopped before this pass ended');
      if (typeof job.progress === 'object') onProgress?.(unseal(job.progress as Envelope));
      await news;
    }
  }

  private passJob(job: Job<Envelope>): PassJob<P['state'], P['group'], P['outcome'], P['progress']> {
    const { id = '', token = '' } = job;
    const confirmHeld = async () => {
      if (await job.extendLock(token, this.backend.lockMs)) return;
      throw new UnrecoverableError('The pass has gone to another worker');
    };
    return {
      id,
      state: unseal(job.data),
      confirmHeld,
      save: async (state) => {
        await confirmHeld();
        await job.updateData(seal(state));
      },
      report: async (progress) => {
        await job.updateProgress(seal(progress));
        this.passNews.notify(id);
      },
      addGroups: (groups) => this.addGroups({ id, queue: job.queueQualifiedName }, groups),
      countGroups: async () => {
        const { unprocessed = 0, processed = 0 } = await job.getDependenciesCount();
        return { pending: unprocessed, finished: processed };
      },
      groupOutcomes: async () => Object.values(await job.getChildrenValues<Envelope>()).map((value) => unseal(value)),
      waitForGroups: (ms) => this.groupNews.wait(id, ms),
      phase: () => this.phase,
      postpone: async (ms) => {
        await job.moveToDelayed(Date.now() + ms, token);
        throw new DelayedError();
      },
    };
  }

  private async addGroups(parent: { id: string; queue: string }, groups: ReadonlyMap<string, P['group']>) {
    const opts = {
      parent,
      ignoreDependencyOnFailure: true,
      attempts: this.options.attempts,
      backoff: { type: 'exponential', delay: this.options.retryMs, jitter: 0.5 },
      removeOnComplete: UNCLAIMED,
      removeOnFail: UNCLAIMED,
    };
    const jobs = [...groups].map(([key, group]) => ({
      name: 'group',
      data: seal(group),
      opts: { ...opts, jobId: `${parent.id}-${key}` },
    }));
    for (const batch of chunk(jobs, 200)) await this.groups.addBulk(batch);
  }

  /** In an outage every connection fails alike, again and again. */
  private readonly logError = (error: unknown): void => {
    const reason = messageOf(error);
    if (reason === this.lastError.reason && Date.now() - this.lastError.at < MINUTE) return;
    this.lastError = { reason, at: Date.now() };
    this.options.logger.warn({ queue: this.backend.description, reason }, 'queue error');
  };
}
