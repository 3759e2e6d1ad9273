/** Reading a pass's report: for the schedule, the exit code and the log. */
import type { Logger } from 'pino';
import type { TableReport } from '../maintenance/index.js';
import { SECTIONS, type Section } from './schedule.js';

/** Whether the section left work that another try could do. A refusal stands until the table or its policy changes. */
export function isSetback(report: TableReport, section: Section): boolean {
  const { error, compaction, expiry } = report;
  if (error !== undefined || report[section]?.status === 'failed') return true;
  if (section === 'compaction' && compaction?.status === 'ok') {
    return compaction.report.results.some(({ status }) => status === 'failed' || status === 'yielded');
  }
  return section === 'expiry' && expiry?.status === 'ok' && expiry.report.yielded !== undefined;
}

export function graceEndsAt({ expiry }: TableReport): number | undefined {
  const dueAt = expiry?.status === 'ok' ? expiry.report.deferred?.dueAt : undefined;
  return dueAt === undefined ? undefined : Date.parse(dueAt);
}

/** Trashed files that the table turned out to need, and has back. */
function rescuedBy({ trash, orphans, expiry }: TableReport): string[] {
  return [trash, orphans, expiry].flatMap((section) =>
    section?.status === 'ok' && !section.report.dryRun ? (section.report.restored ?? []) : [],
  );
}

/** Readers of the table were failing meanwhile, and a writer takes longer than `older-than` allows for. */
export function alertOnRescue(logger: Logger, report: TableReport): void {
  const restored = rescuedBy(report);
  if (restored.length === 0) return;
  logger.error(
    { table: report.table, files: restored.length, paths: restored.slice(0, 5) },
    'restored trashed files that the table needs',
  );
}

function problemsOf(report: TableReport): { readonly status: string; readonly reason?: string }[] {
  const groups = report.compaction?.status === 'ok' ? report.compaction.report.results : [];
  return [
    ...(report.error === undefined ? [] : [{ status: 'failed', reason: report.error }]),
    ...SECTIONS.flatMap((section) => report[section] ?? []).filter(({ status }) => status !== 'ok'),
    ...groups.filter(({ status }) => status !== 'committed'),
  ];
}

export const hasProblem = (report: TableReport, wanted: 'failed' | 'refused'): boolean =>
  problemsOf(report).some(({ status }) => status === wanted);

export function hasChanged(report: TableReport): boolean {
  const { expiry, orphans, metadata } = workOf(report);
  const isCompacted =
    report.compaction?.status === 'ok' && report.compaction.report.results.some(({ status }) => status === 'committed');
  return isCompacted || [expiry, orphans, metadata].some((work) => work?.dryRun === false);
}

/** The sections that found something to do, in numbers. */
function workOf(report: TableReport) {
  const compaction = report.compaction?.status === 'ok' ? report.compaction.report : undefined;
  const expiry = report.expiry?.status === 'ok' ? report.expiry.report : undefined;
  const orphans = report.orphans?.status === 'ok' ? report.orphans.report : undefined;
  const metadata = report.metadata?.status === 'ok' ? report.metadata.report : undefined;
  const work: Partial<Record<Section, { readonly dryRun: boolean } & Record<string, unknown>>> = {};
  if (compaction && compaction.groups.length > 0) {
    const { groups, before, after, commits, dryRun } = compaction;
    work.compaction = { groups: groups.length, before, after, commits, dryRun };
  }
  if (
    expiry &&
    expiry.expiredVersions.length + expiry.deleted.files + expiry.upkeep.length + (expiry.purged?.files ?? 0) > 0
  ) {
    work.expiry = { versions: expiry.expiredVersions.length, deleted: expiry.deleted, dryRun: expiry.dryRun };
  }
  if (orphans && orphans.trashed.files + orphans.purged.files + orphans.restored.length > 0) {
    const { trashed, purged, restored, run, dryRun } = orphans;
    work.orphans = { trashed, purged, restored: restored.length, run, dryRun };
  }
  if (metadata && metadata.steps.length + metadata.deleted.files > 0) {
    work.metadata = { steps: metadata.steps, deleted: metadata.deleted, dryRun: metadata.dryRun };
  }
  return work;
}

/** One line a pass. Those that found nothing to do are logged at debug level only. */
export function logPass(logger: Logger, report: TableReport): void {
  alertOnRescue(logger, report);
  const [work, problems] = [workOf(report), problemsOf(report)];
  const isIdle = Object.keys(work).length === 0;
  const reasons = [...new Set(problems.map(({ status, reason }) => `${status}: ${reason}`))].slice(0, 5);
  const level = hasProblem(report, 'failed')
    ? 'error'
    : hasProblem(report, 'refused')
      ? 'warn'
      : isIdle
        ? 'debug'
        : 'info';
  logger[level]({ table: report.table, ...work, ...(reasons.length > 0 && { reasons }) }, 'pass ended');
}
