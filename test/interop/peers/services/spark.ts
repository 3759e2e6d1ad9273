import type { CatalogSpec } from '../catalogs.js';
import { installed } from './installed.js';
import { startPython } from './python.js';
import { s3Env, type S3Store } from './s3.js';

export interface SparkOptions {
  /** `tests`, the default, answers tiny queries soonest. `benchmark` keeps Spark's defaults and the full JIT. */
  readonly tuning?: 'tests' | 'benchmark';
  readonly driverMemory?: string;
  /** Wins over every other setting. */
  readonly conf?: Readonly<Record<string, string>>;
}

const BASE = {
  'spark.master': 'local[2]',
  'spark.ui.enabled': 'false',
  'spark.ui.showConsoleProgress': 'false',
  'spark.driver.host': '127.0.0.1',
  'spark.driver.bindAddress': '127.0.0.1',
  'spark.sql.session.timeZone': 'UTC',
  'spark.sql.extensions':
    'org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions,io.delta.sql.DeltaSparkSessionExtension',
  'spark.sql.catalog.spark_catalog': 'org.apache.spark.sql.delta.catalog.DeltaCatalog',
};

const FOR_TINY_TABLES = {
  'spark.driver.extraJavaOptions': '-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC',
  'spark.sql.shuffle.partitions': '2',
  'spark.sql.sources.parallelPartitionDiscovery.parallelism': '2',
  'spark.databricks.delta.snapshotPartitions': '1',
  // Compiling a query takes longer than interpreting it over a few rows.
  'spark.sql.codegen.wholeStage': 'false',
};

function s3aConf(store: S3Store) {
  return {
    // So that one `s3://` URL names a Delta table for Spark, delta-rs and Dredge alike.
    'spark.hadoop.fs.s3.impl': 'org.apache.hadoop.fs.s3a.S3AFileSystem',
    'spark.hadoop.fs.AbstractFileSystem.s3.impl': 'org.apache.hadoop.fs.s3a.S3A',
    'spark.hadoop.fs.s3a.endpoint': store.endpoint,
    'spark.hadoop.fs.s3a.endpoint.region': store.region,
    'spark.hadoop.fs.s3a.path.style.access': 'true',
    'spark.hadoop.fs.s3a.aws.credentials.provider': 'org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider',
    'spark.hadoop.fs.s3a.access.key': store.accessKeyId,
    'spark.hadoop.fs.s3a.secret.key': store.secretAccessKey,
    'spark.hadoop.fs.s3a.fast.upload.buffer': 'array',
  };
}

function catalogConf({ name, spark }: CatalogSpec): [string, string][] {
  if (!spark) return [];
  const prefix = `spark.sql.catalog.${name}`;
  return [
    [prefix, 'org.apache.iceberg.spark.SparkCatalog'],
    [`${prefix}.cache-enabled`, 'false'], // Or Spark would not see commits made outside it.
    ...Object.entries(spark).map(([key, value]): [string, string] => [`${prefix}.${key}`, value]),
  ];
}

/** Returns at once: the JVM starts with the first request. */
export function startSpark(catalogs: readonly CatalogSpec[], s3?: S3Store, options: SparkOptions = {}) {
  const conf = {
    ...BASE,
    'spark.driver.memory': options.driverMemory ?? '3g',
    'spark.driver.extraClassPath': `${installed('jars/spark')}/*`,
    ...(options.tuning !== 'benchmark' && FOR_TINY_TABLES),
    ...(s3 && s3aConf(s3)),
    ...Object.fromEntries(catalogs.flatMap(catalogConf)),
    ...options.conf,
  };
  return startPython('spark_peer', { conf }, { SPARK_LOCAL_IP: '127.0.0.1', ...(s3 && s3Env(s3)) });
}
