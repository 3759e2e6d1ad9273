import pLimit from 'p-limit';
import { getOrCreate } from '../base/collections.js';
import { messageOf } from '../base/errors.js';
import type { TableReport } from '../maintenance/index.js';
import { resolvePolicy, selectTables, type PolicySet } from '../policy/index.js';
import type { ResolvedPolicy } from '../policy/resolved.js';
import { isWindowOpen } from '../policy/window.js';
import { cronKey, CronTimers, type Cron } from './cron-timers.js';
import { targetOf, type Maintainer, type PassTarget } from './maintainer.js';
import { graceEndsAt, isSetback, logPass } from './outcomes.js';
import {
  cronOf,
  declaredSections,
  isAutoDue,
  isTrashCheckDue,
  remember,
  type Intervals,
  type LastRun,
  type Section,
  type Sighting,
} from './schedule.js';

const LOADS_AT_ONCE = 8;
const SUBMISSIONS_AT_ONCE = 32;

export interface TableStatus {
  readonly table: string;
  /** Why it could not be loaded, or its policy resolved, at the last look. */
  readonly error?: string;
  /** An ISO time: when its last scheduled pass ended. */
  readonly lastPassAt?: string;
}

interface Watched {
  readonly address: string;
  /** Memory belongs to the table, not to its name. */
  key?: string;
  policy?: ResolvedPolicy;
  lastRuns: Partial<Record<Section, LastRun>>;
  /** Sections whose cron time has come. They stay due until a pass takes them. */
  readonly fired: Set<Section>;
  visit?: Promise<void>;
  error?: string;
  lastPassAt?: string;
}

function cronsOf({ policy }: Watched): [Section, Cron][] {
  if (!policy) return [];
  return declaredSections(policy).flatMap((section): [Section, Cron][] => {
    const cron = cronOf(policy, section);
    return cron ? [[section, cron]] : [];
  });
}

/** Looks at every selected table again and again, and submits a pass for the sections that are due. */
export class Scheduler {
  private readonly watched = new Map<string, Watched>();
  private readonly timers = new CronTimers((key) => this.onCron(key));
  private readonly loads = pLimit(LOADS_AT_ONCE);
  private readonly submissions = pLimit(SUBMISSIONS_AT_ONCE);
  private policies: PolicySet | undefined;
  private discovery: Promise<void> | undefined;
  private warnings = new Set<string>();
  private lookTimer: NodeJS.Timeout | undefined;
  private isStopped = false;

  constructor(
    private readonly maintainer: Pick<Maintainer, 'parts' | 'policies' | 'pass'>,
    private readonly intervals: Intervals,
    private readonly onPass?: (report: TableReport) => void,
  ) {}

  start(): void {
    this.lookTimer = setInterval(() => void this.look(), this.intervals.lookMs);
    void this.look();
  }

  /** Submits nothing more. Passes under way end when the maintainer closes. */
  stop(): void {
    this.isStopped = true;
    clearInterval(this.lookTimer);
    this.timers.keepOnly([]);
  }

  /** Settles when the passes that it began have ended. Looks overlap, and skip a table that is still busy. */
  async look(): Promise<void> {
    await (this.discovery ??= this.discover().finally(() => (this.discovery = undefined)));
    await Promise.all([...this.watched.values()].map((watched) => this.visit(watched)));
  }

  async tables(): Promise<TableStatus[]> {
    if (!this.policies) await this.discovery;
    return [...this.watched.values()]
      .map(({ address, error, lastPassAt }) => ({ table: address, error, lastPassAt }))
      .sort((a, b) => (a.table < b.table ? -1 : 1));
  }

  private async discover(): Promise<void> {
    const { lake, logger } = this.maintainer.parts;
    try {
      const { set } = await this.maintainer.policies.reload();
      const { tables, unreachable, unmatched } = await selectTables(set, lake);
      this.policies = set;
      const selected = new Set(tables);
      for (const address of this.watched.keys()) {
        const isOutOfSight = unreachable.some(({ catalog }) => address.startsWith(`${catalog}.`));
        if (!selected.has(address) && !isOutOfSight) this.watched.delete(address);
      }
      for (const address of tables) {
        getOrCreate(this.watched, address, () => ({ address, lastRuns: {}, fired: new Set<Section>() }));
      }
      this.timers.keepOnly([...this.watched.values()].flatMap(cronsOf).map(([, cron]) => cron));
      this.warnOnce([
        ...unreachable.map(({ catalog, reason }) => `Cannot list the catalog ${catalog}: ${reason}`),
        ...unmatched.map(({ pattern, source }) => `${source}: ${pattern} matches no table`),
      ]);
    } catch (error) {
      logger.error({ reason: messageOf(error) }, 'cannot look for tables');
    }
  }

  private warnOnce(warnings: readonly string[]): void {
    for (const warning of warnings) if (!this.warnings.has(warning)) this.maintainer.parts.logger.warn(warning);
    this.warnings = new Set(warnings);
  }

  private onCron(key: string): void {
    for (const watched of this.watched.values()) {
      const due = cronsOf(watched).filter(([, cron]) => cronKey(cron) === key);
      for (const [section] of due) watched.fired.add(section);
      if (due.length > 0) void this.visit(watched);
    }
  }

  private async visit(watched: Watched): Promise<void> {
    if (watched.visit) return;
    watched.visit = this.passIfDue(watched).catch((error: unknown) => {
      const reason = messageOf(error);
      if (reason !== watched.error && !this.isStopped) {
        this.maintainer.parts.logger.error({ table: watched.address, reason }, 'cannot look at table');
      }
      watched.error = reason;
    });
    await watched.visit;
    watched.visit = undefined;
  }

  private async passIfDue(watched: Watched): Promise<void> {
    const found = await this.loads(() => this.sight(watched));
    if (!found || this.dueSections(watched, found).length === 0) return;
    // The wait for a turn can be long, so the window is asked again.
    await this.submissions(() => this.pass(watched, found, this.dueSections(watched, found)));
  }

  /** Costs one load of the table's metadata, and reads no list of files. */
  private async sight(watched: Watched): Promise<(Sighting & PassTarget) | undefined> {
    if (this.isStopped || !this.policies) return undefined;
    const table = await this.maintainer.parts.lake.loadTable(watched.address);
    const [policy, target] = [resolvePolicy(this.policies, table), targetOf(table)];
    if (watched.key !== target.key) watched.lastRuns = {};
    Object.assign(watched, { key: target.key, policy, error: undefined });
    if (!this.isStopped) for (const [, cron] of cronsOf(watched)) this.timers.add(cron);
    return { ...target, policy, version: String(table.version), canFold: table.deleteFiles !== undefined };
  }

  private dueSections({ fired, lastRuns }: Watched, found: Sighting): Section[] {
    const [{ policy }, now] = [found, this.maintainer.parts.clock.now()];
    if (this.isStopped) return [];
    const isOpen = isWindowOpen(policy.window, now);
    const due = declaredSections(policy).filter((section) => {
      const last = lastRuns[section];
      if (!cronOf(policy, section)) {
        const mayRun = isOpen || (section === 'compaction' && found.canFold);
        return mayRun && isAutoDue(section, found, last, now, this.intervals);
      }
      const hasGraceEnded = section === 'expiry' && last?.setbacks === 0 && now >= (last.againAt ?? Infinity);
      return isOpen && (fired.has(section) || hasGraceEnded);
    });
    // Orphan cleanup checks the trash itself, unless it is refused.
    const isCovered = due.includes('orphans') && !policy.hold;
    return !isCovered && isTrashCheckDue(found, lastRuns, now, this.intervals) ? ['trash', ...due] : due;
  }

  private async pass(watched: Watched, found: Sighting & PassTarget, sections: readonly Section[]): Promise<void> {
    if (sections.length === 0) return;
    const { clock, logger } = this.maintainer.parts;
    for (const section of sections) watched.fired.delete(section);
    const wasWindowOpen = isWindowOpen(found.policy.window, clock.now());
    const { report, settlesAt } = await this.maintainer.pass(found, sections, { onlyFolds: !wasWindowOpen });
    if (this.isStopped && report.error !== undefined) return; // Cut short, not failed.
    const now = clock.now();
    const againAt: Partial<Record<Section, number>> = { compaction: settlesAt, expiry: graceEndsAt(report) };
    for (const section of sections) {
      const end = { isSetback: isSetback(report, section), againAt: againAt[section], wasWindowOpen };
      watched.lastRuns[section] = remember(section, found, watched.lastRuns[section], end, now, this.intervals);
    }
    watched.lastPassAt = new Date(now).toISOString();
    logPass(logger, report);
    this.onPass?.(report);
  }
}
