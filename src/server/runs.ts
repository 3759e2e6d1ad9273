import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, UsageError } from '../base/errors.js';
import { SECOND } from '../base/units.js';
import type { TableReport } from '../maintenance/index.js';
import { addressesOf, isPath, matchesGlob, placeOf } from '../policy/addresses.js';
import { selectTables, type PolicySet, type Selection } from '../policy/index.js';
import { logPass, planTables, runTables, type Maintainer, type RunProgress } from '../scheduler/index.js';

const RUNS_KEPT = 100;
const LINGER_MS = SECOND;

export interface RunRequest {
  readonly tables?: readonly string[];
  readonly dryRun?: boolean;
}

export interface RunStatus {
  readonly id: string;
  readonly status: 'running' | 'finished';
  readonly progress: RunProgress;
  /** Once it has finished. */
  readonly tables?: readonly TableReport[];
}

/** The selected tables that `wanted` names. It is only ever compared with them, never opened. */
function matching({ catalogs }: PolicySet, selected: readonly string[], wanted: string): string[] {
  if (!isPath(wanted)) return selected.filter((address) => matchesGlob(wanted, address));
  const { names, place } = addressesOf(catalogs, wanted, wanted);
  return selected.filter((address) => (isPath(address) ? placeOf(address) === place : names.includes(address)));
}

function narrow(policies: PolicySet, all: Selection, only: readonly string[]): Selection {
  const concerns = (wanted: string, catalog: string) =>
    wanted.startsWith(`${catalog}.`) || (wanted.includes('*') && catalog.startsWith(wanted.split('*')[0] ?? ''));
  const unreachable = all.unreachable.filter(({ catalog }) => only.some((wanted) => concerns(wanted, catalog)));
  const tables = only.flatMap((wanted) => {
    const found = matching(policies, all.tables, wanted);
    if (found.length > 0 || unreachable.some(({ catalog }) => concerns(wanted, catalog))) return found;
    throw new UsageError(`${wanted}: the service's policies select no such table`);
  });
  return { tables: [...new Set(tables)], unreachable, unmatched: [] };
}

/** The runs that were asked for over HTTP. They are kept in memory, the newest hundred. */
export class Runs {
  private readonly runs = new Map<string, RunStatus>();
  private readonly uncollected = new Set<string>();

  constructor(
    private readonly maintainer: Maintainer,
    private readonly onPass?: (report: TableReport) => void,
  ) {}

  get isFull(): boolean {
    return [...this.runs.values()].filter(({ status }) => status === 'running').length >= RUNS_KEPT;
  }

  async submit({ tables: only = [], dryRun = false }: RunRequest): Promise<RunStatus> {
    const { set, problem } = await this.maintainer.policies.reload();
    if (problem !== undefined) throw new UsageError(problem); // Whoever asks for a run has today's files in mind.
    const all = await selectTables(set, this.maintainer.parts.lake);
    const selection = only.length === 0 ? all : narrow(set, all, only);
    const progress = { total: selection.tables.length, finished: 0, active: [] };
    const run: RunStatus = { id: randomUUID(), status: 'running', progress };
    this.runs.set(run.id, run);
    this.uncollected.add(run.id);
    void this.carryOut(run, set, selection, dryRun);
    return run;
  }

  find(id: string): RunStatus | undefined {
    const run = this.runs.get(id);
    if (run?.status === 'finished') this.uncollected.delete(id);
    return run;
  }

  /** Gives waiting clients a moment to fetch their results before the server goes. */
  async linger(): Promise<void> {
    for (let waitedMs = 0; this.uncollected.size > 0 && waitedMs < LINGER_MS; waitedMs += 50) await sleep(50);
  }

  private async carryOut(run: RunStatus, policies: PolicySet, selection: Selection, dryRun: boolean): Promise<void> {
    const { maintainer } = this;
    const onProgress = (progress: RunProgress) => void this.runs.set(run.id, { ...run, progress });
    const onPass = (report: TableReport) => {
      logPass(maintainer.parts.logger, report);
      this.onPass?.(report);
    };
    const tables = await (
      dryRun
        ? planTables(maintainer.parts, policies, selection)
        : runTables(maintainer, policies, selection, { onProgress, onPass })
    ).catch((error: unknown) => [{ table: '*', error: messageOf(error) }]);
    const progress = { ...run.progress, finished: run.progress.total };
    this.runs.delete(run.id); // To the end, so that a long run is not the first to be forgotten.
    this.runs.set(run.id, { ...run, status: 'finished', progress, tables });
    const finished = [...this.runs.values()].filter(({ status }) => status === 'finished');
    for (const { id } of finished.slice(0, -RUNS_KEPT)) {
      this.runs.delete(id);
      this.uncollected.delete(id);
    }
  }
}
