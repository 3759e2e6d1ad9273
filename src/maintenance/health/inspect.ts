import { groupBy } from '../../base/collections.js';
import { formatDuration, MiB } from '../../base/units.js';
import type { ExpiryPolicy, RewritePolicy } from '../../policy/resolved.js';
import type { Action, Table, Version } from '../../table/table.js';
import { describeClustering, orderTag } from '../clustering/order.js';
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
  const byGain = groupBy(groups, ({ strategy }) =>
    strategy === 'fold-deletes' ? 'have delete files worth merging' : 'are worth rewriting',
  );
  return [...byGain].map(([gain, some]) => {
    const partitions = new Set(some.map(({ partition }) => partition)).size;
    return `compact: ${addTotals(some).files} files${partitions > 1 ? ` in ${partitions} partitions` : ''} ${gain}`;
  });
}

function expiryAdvice(versions: readonly Version[], { olderThanMs, keepLast }: HealthStandards['expiry'], now: number) {
  const old = versions
    .slice(0, -keepLast)
    .filter(({ createdAt, refs }) => createdAt < now - olderThanMs && refs.length === 0);
  return old.length === 0 ? [] : [`expire: ${old.length} versions are older than ${formatDuration(olderThanMs)}`];
}

/** One streaming pass over the table's metadata. It opens no data file and writes nothing. */
export async function inspectTable(table: Table, standards: HealthStandards, now: number): Promise<HealthReport> {
  const { targetBytes } = standards.rewrite;
  const planner = new CompactionPlanner(table, { ...standards.rewrite, settleMs: 0 }, now);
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
  const clustering = table.settings.clustering?.value ?? standards.rewrite.clustering;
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
      const reason = table.refusal(action);
      return reason === undefined ? [] : [{ action, reason }];
    }),
    advice: [...compactionAdvice(preview), ...expiryAdvice(versions, standards.expiry, now)],
  };
}
