/** The benchmark's own Spark and delta-rs. */
import { availableParallelism, totalmem } from 'node:os';
import { GiB } from '../src/base/units.js';
import { hadoopCatalog } from '../test/interop/peers/catalogs.js';
import { deltarsClient } from '../test/interop/peers/clients/deltars.js';
import { sparkClient } from '../test/interop/peers/clients/spark.js';
import { startNative } from '../test/interop/peers/services/native.js';
import { startSpark } from '../test/interop/peers/services/spark.js';
import { CODEC } from './workloads.js';

export const CATALOG = 'bench';
export const CORES = availableParallelism();
/** Enough that Spark never spills. */
export const SPARK_HEAP_GIB = Math.max(2, Math.min(8, Math.floor(totalmem() / GiB / 3)));

/** Spark's defaults suit a cluster. On one machine they would have it schedule hundreds of empty tasks. */
const SPARK_TUNING = {
  'spark.master': `local[${CORES}]`,
  'spark.driver.extraJavaOptions': '-XX:+UseParallelGC -XX:ReservedCodeCacheSize=512m',
  'spark.serializer': 'org.apache.spark.serializer.KryoSerializer',
  'spark.sql.shuffle.partitions': String(CORES),
  'spark.sql.sources.parallelPartitionDiscovery.parallelism': String(CORES),
  'spark.databricks.delta.snapshotPartitions': String(CORES),
  'spark.databricks.delta.optimize.maxThreads': String(CORES),
  // At the default 4 MiB, a task would hold only 32 tiny files.
  'spark.sql.files.openCostInBytes': '65536',
  'spark.sql.parquet.outputTimestampType': 'TIMESTAMP_MICROS',
  'spark.sql.parquet.compression.codec': CODEC.name,
  'spark.hadoop.parquet.compression.codec.zstd.level': String(CODEC.level),
};

export const SPARK_OPTIONS = { tuning: 'benchmark', driverMemory: `${SPARK_HEAP_GIB}g`, conf: SPARK_TUNING } as const;

export type Peers = Awaited<ReturnType<typeof startPeers>>;

export async function startPeers(warehouse: string) {
  const catalogs = [hadoopCatalog(CATALOG, { warehouse })];
  const [jvm, native] = await Promise.all([startSpark(catalogs, undefined, SPARK_OPTIONS), startNative([])]);
  return {
    spark: sparkClient(jvm.address),
    deltars: deltarsClient(native.address),
    stop: () => Promise.all([jvm.stop(), native.stop()]),
  };
}

export async function peerVersions({ spark, deltars }: Peers): Promise<string> {
  const jvm = await spark.python<string>(`
    iceberg = spark._jvm.org.apache.iceberg.IcebergBuild.version()
    delta = getattr(spark._jvm.io.delta, "package").VERSION()
    return f"Spark {spark.version} with Iceberg {iceberg} and Delta {delta}"`);
  return `${jvm}, delta-rs ${await deltars.python<string>('return deltalake.__version__')}`;
}
