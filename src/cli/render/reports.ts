import { groupBy, sumBy } from '../../base/collections.js';
import { formatBytes } from '../../base/units.js';
import type {
  CompactionReport,
  ExpiryReport,
  FileTotals,
  GroupResult,
  OrphansReport,
  SectionResult,
  Skip,
  TableReport,
  TrashReport,
  TrashRun,
} from '../../maintenance/reports.js';
import { addTotals } from '../../maintenance/totals.js';
import {
  bad,
  caution,
  columns,
  good,
  heading,
  indent,
  type Line,
  muted,
  plural,
  shortened,
  titledColumns,
  totals,
  utcTime,
  whole,
} from './text.js';

export const skipLines = (skips: readonly Skip[]): Line[] =>
  skips.map((skip) => muted(`Skipped ${totals(skip)}: ${skip.reason}`));

/** Under a table's name, the lines of one of the reports below. */
export const underTable = (table: string, lines: readonly Line[]): Line[] => [heading(table), ...indent(lines)];

const outcome = (dryRun: boolean, planned: string, done: string, rest: string): Line =>
  dryRun ? `Would ${planned} ${rest}` : good(`${done} ${rest}`);

const pathLines = (paths: readonly string[]): Line[] => indent(shortened(paths.map(muted)));

function plannedGroups({ groups }: CompactionReport): Line[] {
  const rows = groups.map((group) => [group.partition || 'whole table', totals(group), group.strategy, group.reason]);
  return [
    `Would rewrite ${totals(addTotals(groups))} in ${plural(groups.length, 'group')}`,
    ...indent(shortened(columns(rows))),
  ];
}

function committedGroups({ before, after, results, commits }: CompactionReport): Line[] {
  const committed = results.filter(({ status }) => status === 'committed');
  if (committed.length === 0) return [];
  const inputs = addTotals(committed.map((group) => group.inputs));
  const outputs = sumBy(committed, (group) => group.outputs?.files ?? 0);
  const rows = sumBy(committed, (group) => group.rows ?? 0);
  const row = (label: string, { files, bytes }: FileTotals): string[] => [
    label,
    whole(files),
    formatBytes(bytes),
    formatBytes(bytes / Math.max(files, 1)),
  ];
  return [
    good(
      `Rewrote ${totals(inputs)} into ${whole(outputs)}: ${plural(rows, 'row')} verified, ${plural(commits.length, 'commit')}`,
    ),
    ...indent(titledColumns([['', 'files', 'size', 'average'], row('before', before), row('after', after)], [1, 2, 3])),
  ];
}

const SETBACKS = { yielded: 'Yielded to a writer on', refused: 'Refused', failed: 'Failed on' } as const;

function setbacks(results: readonly GroupResult[]): Line[] {
  const alike = [...groupBy(results, ({ status, reason }) => `${status} ${reason}`).values()];
  return alike.flatMap(([first, ...others]) => {
    if (first === undefined || first.status === 'committed') return [];
    const files = totals(addTotals([first, ...others].map(({ inputs }) => inputs)));
    const where = others.length > 0 ? ` in ${others.length + 1} groups` : first.partition && ` in ${first.partition}`;
    return (first.status === 'failed' ? bad : caution)(`${SETBACKS[first.status]} ${files}${where}: ${first.reason}`);
  });
}

export function compactionLines(report: CompactionReport): Line[] {
  const skips = skipLines(report.skips);
  if (report.groups.length === 0) return [`Nothing to compact among ${totals(report.before)}`, ...skips];
  if (report.dryRun) return [...plannedGroups(report), ...skips];
  return [...committedGroups(report), ...shortened(setbacks(report.results)), ...skips];
}

export function expiryLines(report: ExpiryReport, withPaths = false): Line[] {
  const { dryRun, expiredVersions, expiredRefs, deleted, oldestKeptAt } = report;
  if (report.yielded !== undefined) return [caution(`Nothing expired: ${report.yielded}`)];
  const lines: Line[] = [];
  if (expiredVersions.length > 0)
    lines.push(outcome(dryRun, 'expire', 'Expired', plural(expiredVersions.length, 'version')));
  if (expiredRefs.length > 0) lines.push(outcome(dryRun, 'drop', 'Dropped', `the refs ${expiredRefs.join(', ')}`));
  if (deleted.files > 0) lines.push(outcome(dryRun, 'delete', 'Deleted', totals(deleted)));
  if (withPaths) lines.push(...pathLines(report.paths));
  lines.push(...report.upkeep.map((step) => `Upkeep: ${step}`));
  return [
    ...(lines.length > 0 ? lines : ['Nothing to expire']),
    ...(oldestKeptAt === undefined ? [] : [muted(`Time travel reaches back to ${utcTime(oldestKeptAt)}`)]),
    ...shortened(report.pins.map((pin) => muted(`Pinned: ${pin}`))),
    ...skipLines(report.skips),
  ];
}

function settledTrash({ dryRun, restored, purged }: Omit<TrashReport, 'skips'>): Line[] {
  const lines: Line[] = [];
  if (purged.files > 0) lines.push(outcome(dryRun, 'purge', 'Purged', `${totals(purged)} from the trash`));
  if (restored.length > 0)
    lines.push(outcome(dryRun, 'restore', 'Restored', `${plural(restored.length, 'file')} from the trash`));
  return [...lines, ...pathLines(restored)];
}

export function orphansLines(report: OrphansReport, withPaths = false): Line[] {
  const { dryRun, trashed, run } = report;
  const moved = `${totals(trashed)} to the trash${run === undefined ? '' : `, as run ${run}`}`;
  return [
    trashed.files > 0 ? outcome(dryRun, 'move', 'Moved', moved) : 'No orphans to remove',
    ...(withPaths ? pathLines(report.paths) : []),
    ...settledTrash(report),
    ...skipLines(report.skips),
  ];
}

export function trashLines(report: TrashReport): Line[] {
  const lines = [...settledTrash(report), ...skipLines(report.skips)];
  return lines.length > 0 ? lines : ['The trash is empty'];
}

export function trashRunLines(runs: readonly TrashRun[]): Line[] {
  if (runs.length === 0) return ['The trash is empty'];
  return runs.flatMap((run) => [`Run ${run.run}: ${totals(run)}, ${utcTime(run.trashedAt)}`, ...pathLines(run.paths)]);
}

function sectionLines<Report>(
  name: string,
  result: SectionResult<Report> | undefined,
  render: (report: Report) => Line[],
): Line[] {
  if (result === undefined) return [];
  if (result.status === 'ok') return render(result.report);
  return [(result.status === 'failed' ? bad : caution)(`${name} ${result.status}: ${result.reason}`)];
}

/** One pass of a policy over a table, planned or done. */
export function tableReportLines(report: TableReport): Line[] {
  const lines = [
    ...(report.error?.split('\n').map(bad) ?? []),
    ...sectionLines('Compaction', report.compaction, compactionLines),
    ...sectionLines('Expiry', report.expiry, expiryLines),
    ...sectionLines('Orphan cleanup', report.orphans, orphansLines),
  ];
  return underTable(report.table, lines.length > 0 ? lines : [muted('No policy declares anything to do')]);
}
