import { groupBy } from '../../base/collections.js';
import { UsageError } from '../../base/errors.js';
import { formatDuration, MiB } from '../../base/units.js';
import type { ExpiryPolicy, RewritePolicy } from '../../policy/resolved.js';
import type { Action, Table, Version } from '../../table/table.js';
import { describeClustering, orderTag, resolveOrder } from '../clustering/order.js';
import { CompactionPlanner } from '../compaction/planner.js';
import { isSmall, lacksOrder } from '../compaction/selection.js';
import { originOf } from '../compaction/file-names.js';
import type { CompactionPreview, HealthReport } from '../reports.js';
import { addTotals, NO_FILES, plusFile } from '../totals.js';
import { ErasureSurvey } from './erasure.js';

const SIZE_LIMITS = [MiB, 8 * MiB, 32 * MiB, 128 * MiB, 512 * MiB, undefined];
const ACTIONS: readonly Action[] = ['rewrite', 'expire', 'remove-orphans'];

/** What health is judged against: the table's policy, with defaults for the sections that it leaves out. */
export interface HealthStandards {
  readonly rewrite: RewritePolicy;
  readonly expiry: Pick<ExpiryPolicy, 'olderThanMs' | 'keepLast'>;
}

function compactionAdvice({ groups }: CompactionPreview): string[] {
  return [...groupBy(groups, ({ strategy }) => strategy === 'fold-deletes')].map(([isFold, some]) => {
    const { files } = addTotals(some);
    const partitions = new Set(some.map(({ partition }) => partition)).size;
    const [subject, be, have] = files === 1 ? ['1 file', 'is', 'has'] : [`${files} files`, 'are', 'have'];
    const gain = isFold ? `${have} delete files worth merging` : `${be} worth rewriting`;
    return `compact: ${subject}${partitions > 1 ? ` in ${partitions} partitions` : ''} ${gain}`;
  });
}

function expiryAdvice(versions: readonly Version[], { olderThanMs, keepLast }: HealthStandards['expiry'], now: number) {
  const old = versions
    .slice(0, -keepLast)
    .filter(({ createdAt, refs }) => createdAt < now - olderThanMs && refs.length === 0);
  const subject = old.length === 1 ? '1 version is' : `${old.length} versions are`;
  return old.length === 0 ? [] : [`expire: ${subject} older than ${formatDuration(olderThanMs)}`];
}

/** A policy that names the wrong column is a finding about the table, and no reason to show nothing of it. */
function orderProblem(table: Table, { clustering }: RewritePolicy): string | undefined {
  try {
    if (table.settings.clustering === undefined) resolveOrder(table, clustering);
    return undefined;
  } catch (error) {
    if (error instanceof UsageError) return error.message.replace(`${table.name}: `, '');
    throw error;
  }
}

/** One streaming pass over the table's metadata. It opens no data file and writes nothing. */
export async function inspectTable(table: Table, standards: HealthStandards, now: number): Promise<HealthReport> {
  const { targetBytes } = standards.rewrite;
  const badOrder = orderProblem(table, standards.rewrite);
  const asked = badOrder === undefined ? standards.rewrite.clustering : undefined;
  const planner = new CompactionPlanner(table, { ...standards.rewrite, clustering: asked, settleMs: 0 }, now);
  const erasure = new ErasureSurvey();
  const tag = planner.order && orderTag(planner.order);
  const sizes = SIZE_LIMITS.map((belowBytes) => ({ belowBytes, ...NO_FILES }));
  const partitions = new Set<string>();
  let [smallFiles, clustered, deletedRows] = [NO_FILES, NO_FILES, 0];
  let rows: number | undefined = 0;
  for await (const file of table.files()) {
    planner.add(file);
    erasure.add(file);
    partitions.add(file.partition.key);
    rows = rows === undefined || file.rowCount === undefined ? undefined : rows + file.rowCount - file.deletedRowCount;
    deletedRows += file.deletedRowCount;
    if (isSmall(file, targetBytes)) smallFiles = plusFile(smallFiles, file);
    // With no order asked for, any order that a file was given counts.
    if (originOf(file.location)?.orderTag !== undefined && !lacksOrder(file, tag))
      clustered = plusFile(clustered, file);
    const bucket = sizes.find(({ belowBytes = Infinity }) => file.sizeBytes < belowBytes);
    if (bucket) Object.assign(bucket, plusFile(bucket, file));
  }

  const { preview } = planner.finish();
  const [versions, counts] = await Promise.all([table.versions(), table.metadataCounts()]);
  const clustering = table.settings.clustering?.value ?? asked;
  return {
    table: table.name,
    format: table.format,
    location: table.location,
    version: table.version?.toString(),
    data: { ...preview.before, rows, partitions: partitions.size },
    targetBytes,
    averageFileBytes: Math.round(preview.before.bytes / Math.max(1, preview.before.files)),
    smallFiles,
    sizes,
    deletes: { files: counts.deleteFiles, rows: deletedRows },
    deletedData: await erasure.finish(table, versions),
    snapshots: { count: versions.length, oldestAt: versions[0] && new Date(versions[0].createdAt).toISOString() },
    planningFiles: counts.planningFiles,
    clustering: { by: clustering && describeClustering(clustering), clustered },
    skips: preview.skips,
    refusals: ACTIONS.flatMap((action) => {
      const reason = table.refusal(action) ?? (action === 'rewrite' ? badOrder : undefined);
      return reason === undefined ? [] : [{ action, reason }];
    }),
    advice: [...compactionAdvice(preview), ...expiryAdvice(versions, standards.expiry, now)],
  };
}
