/** Has Spark write each table once, keeps it in a cache, and hands out fresh copies. */
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cp, mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { CATALOG, type Peers } from './peers.js';
import { CODEC, type Dataset, type Format } from './workloads.js';

export interface Contents {
  readonly rows: number;
  /** The sum of all rows' hashes. */
  readonly checksum: string;
}

export interface BenchTable {
  readonly format: Format;
  /** Where every copy goes. Iceberg's metadata holds absolute paths, so it is also where the table was written. */
  readonly location: string;
  /** Its name in Spark SQL. */
  readonly sql: string;
  readonly original: string;
  readonly contents: Contents;
  readonly inputs: ReadonlyMap<string, number>;
}

type Place = Pick<BenchTable, 'format' | 'location' | 'sql'>;

const PROPERTIES: Record<Format, Record<string, string>> = {
  iceberg: {
    'write.parquet.compression-codec': CODEC.name,
    'write.parquet.compression-level': String(CODEC.level),
  },
  // Spark takes no codec property on a Delta table. It is told by its session, and Dredge's default is the same.
  delta: {},
};

export const warehouseIn = (cache: string) => join(cache, 'copies');
export const discard = (folder: string) => rm(folder, { recursive: true, force: true });

/** The size of each Parquet file, by its path within the table. Logs and work folders are left out. */
export async function dataFiles(location: string): Promise<Map<string, number>> {
  const paths = (await readdir(location, { recursive: true })).filter((path) => /^[^_].*\.parquet$/.test(path));
  return new Map(
    await Promise.all(paths.map(async (path) => [path, (await stat(join(location, path))).size] as const)),
  );
}

export const readContents = ({ spark }: Peers, { sql }: Place) =>
  spark.python<Contents>(
    `clear_delta_cache()
return sql(f"SELECT count(*) AS rows, string(sum(CAST(xxhash64(*) AS decimal(20)))) AS checksum FROM {table}")[0]`,
    { table: sql },
  );

async function generate(peers: Peers, place: Place, { files, rowsPerFile, columns }: Dataset, entry: string) {
  await Promise.all([discard(place.location), discard(entry)]);
  const properties = Object.entries(PROPERTIES[place.format]).map(([key, value]) => `'${key}' = '${value}'`);
  const selected = Object.entries(columns).map(([name, expression]) => `${expression} AS ${name}`);
  const clause = properties.length > 0 ? `TBLPROPERTIES (${properties.join(', ')})` : '';
  await peers.spark.sql(`CREATE TABLE ${place.sql} USING ${place.format} ${clause}
    AS SELECT ${selected.join(', ')} FROM range(0, ${files * rowsPerFile}, 1, ${files})`);
  const contents = await readContents(peers, place);

  // Hadoop's hidden checksum files exist only on local disks, and only Spark would pay for reading them.
  const filter = (path: string) => !/^\..*\.crc$/.test(basename(path));
  await mkdir(entry, { recursive: true });
  await cp(place.location, join(entry, 'table'), { recursive: true, filter });
  await writeFile(join(entry, 'contents.tmp'), JSON.stringify(contents));
  await rename(join(entry, 'contents.tmp'), join(entry, 'contents.json'));
}

export async function cachedTable(peers: Peers, cache: string, dataset: Dataset, format: Format): Promise<BenchTable> {
  const recipe = createHash('sha256').update(JSON.stringify([cache, dataset, PROPERTIES[format]]));
  const name = `${dataset.name}_${format}_${dataset.files}_${recipe.digest('hex').slice(0, 8)}`;
  const location = join(warehouseIn(cache), 'lake', name);
  const place = { format, location, sql: format === 'delta' ? `delta.\`${location}\`` : `${CATALOG}.lake.${name}` };

  const entry = join(cache, name);
  if (!existsSync(join(entry, 'contents.json'))) {
    console.error(`Writing ${dataset.files} files of ${dataset.name} as ${format}, to be kept in ${entry}`);
    await generate(peers, place, dataset, entry);
  }
  const original = join(entry, 'table');
  const contents = JSON.parse(await readFile(join(entry, 'contents.json'), 'utf8')) as Contents;
  return { ...place, original, contents, inputs: await dataFiles(original) };
}

/** Leaves the copy in the page cache, but flushed, so that nobody's fsync pays for it. */
export async function freshCopy({ original, location }: BenchTable): Promise<void> {
  await discard(location);
  await cp(original, location, { recursive: true });
  execFileSync('sync');
}
