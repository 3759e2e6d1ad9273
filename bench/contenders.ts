/** How each engine is asked to do a workload. */
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { sumBy } from '../src/base/collections.js';
import type { CompactionReport, TableReport } from '../src/maintenance/reports.js';
import { removeFolder, scratchFolder } from '../test/interop/peers/services/process.js';
import { CATALOG, CORES, type Peers } from './peers.js';
import type { BenchTable } from './tables.js';
import { measureCall, measureDredge, type Measured } from './usage.js';
import { CODEC, type Format, type Workload } from './workloads.js';

/** The result is how many input files the engine says it replaced. */
type Rewrite = (table: BenchTable, workload: Workload, peers: Peers) => Promise<Measured<number>>;

export interface Contender {
  readonly name: string;
  /** A peer is timed in a warm process. Dredge starts cold every time, and has its rows checked afterwards. */
  readonly isPeer: boolean;
  readonly on: Partial<Record<Format, { readonly label: string; readonly rewrite: Rewrite }>>;
}

const filesReplaced = ({ results }: CompactionReport) =>
  sumBy(results, ({ status, inputs }) => (status === 'committed' ? inputs.files : 0));

const dredgeCompact: Rewrite = async ({ location }, { targetBytes, zorder }) => {
  const args = [
    'compact',
    location,
    '--target-size',
    `${targetBytes}B`,
    ...(zorder ? ['--zorder', zorder.join()] : []),
  ];
  const { result, usage } = await measureDredge<CompactionReport>(args);
  return { result: filesReplaced(result), usage };
};

const dredgeRun: Rewrite = async ({ location }, { targetBytes, zorder }) => {
  const folder = await scratchFolder('bench');
  try {
    const compaction = { 'target-size': `${targetBytes}B`, settle: '0s' };
    const policy = { tables: [location], compaction, clustering: zorder && { zorder } };
    await mkdir(join(folder, 'policies'));
    await writeFile(join(folder, 'policies/bench.yaml'), stringify(policy));
    await writeFile(join(folder, 'dredge.yaml'), stringify({ policies: './policies' }));
    const { result, usage } = await measureDredge<{ tables: TableReport[] }>(['run'], folder);
    const section = result.tables[0]?.compaction;
    return { result: section?.status === 'ok' ? filesReplaced(section.report) : 0, usage };
  } finally {
    await removeFolder(folder);
  }
};

/** Loading the table and collecting the last run's garbage are left out of Spark's time. */
async function measureSpark<Row>({ spark }: Peers, table: BenchTable, statement: string) {
  const pid = await spark.python<number>(
    `clear_delta_cache()
sql(f"SELECT * FROM {table} LIMIT 1")
spark._jvm.System.gc()
return spark.sparkContext._gateway.proc.pid`,
    { table: table.sql },
  );
  return measureCall(pid, () => spark.sql<Row>(statement));
}

const rewriteDataFiles: Rewrite = async (table, { targetBytes, zorder }, peers) => {
  const order = zorder ? `strategy => 'sort', sort_order => 'zorder(${zorder.join()})',` : '';
  const { result, usage } = await measureSpark<{ rewritten_data_files_count: number }>(
    peers,
    table,
    `CALL ${CATALOG}.system.rewrite_data_files(table => '${table.sql}', ${order}
      options => map('target-file-size-bytes', '${targetBytes}', 'rewrite-all', 'true'))`,
  );
  return { result: result[0]?.rewritten_data_files_count ?? 0, usage };
};

const optimize: Rewrite = async (table, { targetBytes, zorder }, peers) => {
  await peers.spark.sql(`SET spark.databricks.delta.optimize.maxFileSize = ${targetBytes}`);
  const { result, usage } = await measureSpark<{ metrics: { numFilesRemoved: number } }>(
    peers,
    table,
    `OPTIMIZE ${table.sql} ${zorder ? `ZORDER BY (${zorder.join()})` : ''}`,
  );
  return { result: result[0]?.metrics.numFilesRemoved ?? 0, usage };
};

const deltarsOptimize: Rewrite = async ({ location }, { targetBytes, zorder }, { deltars }) => {
  const pid = await deltars.python<number>('import os; state["table"] = load_delta(location); return os.getpid()', {
    location,
  });
  return measureCall(pid, () =>
    deltars.python<number>(
      `writer = deltalake.WriterProperties(compression=codec["name"].upper(), compression_level=codec["level"])
options = dict(target_size=target, max_concurrent_tasks=cores, writer_properties=writer)
optimize = state.pop("table").optimize
return (optimize.z_order(zorder, **options) if zorder else optimize.compact(**options))["numFilesRemoved"]`,
      { codec: CODEC, target: targetBytes, cores: CORES, zorder },
    ),
  );
};

const onBoth = (label: string, rewrite: Rewrite) => ({ iceberg: { label, rewrite }, delta: { label, rewrite } });

/** Ratios are against the first. */
export const CONTENDERS: readonly Contender[] = [
  { name: 'dredge', isPeer: false, on: onBoth('`dredge compact`', dredgeCompact) },
  { name: 'dredge-run', isPeer: false, on: onBoth('`dredge run`', dredgeRun) },
  {
    name: 'spark',
    isPeer: true,
    on: {
      iceberg: { label: 'Spark `rewrite_data_files`', rewrite: rewriteDataFiles },
      delta: { label: 'Spark `OPTIMIZE`', rewrite: optimize },
    },
  },
  { name: 'delta-rs', isPeer: true, on: { delta: { label: 'delta-rs `optimize`', rewrite: deltarsOptimize } } },
];
