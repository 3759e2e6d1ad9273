/** Makes the tables that are timed out of a seed's files, each taken once or more, and puts them back after a run. */
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { link, mkdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { collect, mapConcurrently } from '../src/base/concurrency.js';
import { HOUR } from '../src/base/units.js';
import { openStorage } from '../src/storage/index.js';
import type { Storage } from '../src/storage/storage.js';
import type { Peers } from './peers.js';
import { cachedBeside, type Contents, createAs, type Place, placeIn, type Seed } from './seeds.js';
import type { Store } from './stores.js';

interface Listing {
  /** The size of every file, by its path within the table. */
  readonly sizes: Readonly<Record<string, number>>;
  /** The text of the files that a commit overwrites. */
  readonly pointers: Readonly<Record<string, string>>;
}

export interface BenchTable extends Place, Listing {
  readonly store: Store;
  readonly times: number;
  readonly contents: Contents;
  /** The size of each data file, by its path. */
  readonly inputs: ReadonlyMap<string, number>;
}

const FIRST_COMMIT = '_delta_log/00000000000000000000.json';
const POINTER = /version-hint\.text$|_last_checkpoint$/;
/** Hadoop's hidden checksum files exist only on local disks, and only Spark would pay for reading them. */
const HADOOP_CHECKSUM = /(^|\/)\.[^/]*\.crc$/;
const isData = (path: string) => /^[^_].*(?<!-deletes)\.parquet$/.test(path);
const nthCopy = (path: string, copy: number) => path.replace(/[^/]*$/, `${copy}-$&`);

async function sizesUnder(storage: Storage, folder: string): Promise<[path: string, bytes: number][]> {
  const objects = await collect(storage.list(folder));
  return objects.map(({ location, sizeBytes }) => [location.slice(folder.length + 1), sizeBytes]);
}

export const newDataFiles = async ({ store, location, sizes }: BenchTable) =>
  (await sizesUnder(store.storage, location)).filter(([path]) => isData(path) && !(path in sizes));

async function placeFiles({ storage }: Store, seed: Seed, place: Place, times: number): Promise<void> {
  const paths = (await sizesUnder(openStorage(), seed.location)).map(([path]) => path).filter(isData);
  for (let copy = 0; copy < times; copy++) {
    await mapConcurrently(paths, 16, async (path) => {
      const [from, to] = [join(seed.location, path), `${place.location}/${nthCopy(path, copy)}`];
      if (storage.localPath(to) === undefined) return storage.write(to, await readFile(from));
      await mkdir(dirname(to), { recursive: true });
      await link(from, to);
    });
  }
}

async function registerDelta({ storage }: Store, seed: Seed, place: Place, times: number): Promise<void> {
  const lines = (await readFile(join(seed.location, FIRST_COMMIT), 'utf8')).trim().split('\n');
  const adds = lines.flatMap(
    (line) => (JSON.parse(line) as { add?: { path: string; modificationTime: number } }).add ?? [],
  );
  // Copies that seemed written together would be merged together, and compress to almost nothing.
  const copies = Array.from({ length: times }, (_, copy) =>
    adds.map(({ path, modificationTime, ...add }) =>
      JSON.stringify({ add: { ...add, path: nthCopy(path, copy), modificationTime: modificationTime - copy * HOUR } }),
    ),
  );
  const commit = [...lines.filter((line) => !line.startsWith('{"add"')), ...copies.flat()];
  await storage.write(`${place.location}/${FIRST_COMMIT}`, Buffer.from(`${commit.join('\n')}\n`));
}

async function registerIceberg({ spark }: Peers, seed: Seed, place: Place, times: number): Promise<void> {
  await spark.sql(createAs(place, seed.dataset, `SELECT * FROM ${seed.sql} LIMIT 0`));
  await spark.python(
    `iceberg = spark._jvm.org.apache.iceberg
source, target = (iceberg.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, name) for name in (seed, table))
append, builder = target.newFastAppend(), iceberg.DataFiles.builder(target.spec())
tasks = source.newScan().includeColumnStats().planFiles().iterator()
while tasks.hasNext():
    file = tasks.next().file()
    folder, _, name = file.location().split(root, 1)[1].rpartition("/")
    builder.copy(file)
    for copy in range(times):
        append.appendFile(builder.withPath(f"{location}{folder}/{copy}-{name}").build())
append.commit()`,
    { seed: seed.sql, root: seed.location, table: place.sql, location: place.location, times },
  );
}

async function assemble(peers: Peers, store: Store, seed: Seed, place: Place, times: number): Promise<Listing> {
  const { storage } = store;
  const isDelta = place.format === 'delta';
  await (isDelta ? registerDelta(store, seed, place, times) : registerIceberg(peers, seed, place, times));
  await placeFiles(store, seed, place, times);
  const { deleted } = seed.dataset;
  if (deleted !== undefined) {
    const enable = `ALTER TABLE ${place.sql} SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')`;
    await peers.spark.sql(...(isDelta ? [enable] : []), `DELETE FROM ${place.sql} WHERE ${deleted}`);
  }
  const sizes = (await sizesUnder(storage, place.location)).filter(([path]) => !HADOOP_CHECKSUM.test(path));
  const pointers: Record<string, string> = {};
  for (const [path] of sizes) {
    if (POINTER.test(path)) pointers[path] = String(await storage.read(`${place.location}/${path}`));
  }
  return { sizes: Object.fromEntries(sizes), pointers };
}

/** A bucket lasts as long as the process. */
const inBucket = new Map<string, Listing>();

export async function openTable(peers: Peers, store: Store, seed: Seed, times: number): Promise<BenchTable> {
  const place = placeIn(store, `${seed.name}_x${times}`, seed.format);
  const make = () => assemble(peers, store, seed, place, times);
  const listing =
    store.name === 'disk' ? await cachedBeside(place.location, make) : (inBucket.get(place.name) ?? (await make()));
  if (store.name !== 'disk') inBucket.set(place.name, listing);
  const { rows, checksum } = seed.contents;
  const contents = { rows: rows * times, checksum: String(BigInt(checksum) * BigInt(times)) };
  const inputs = new Map(Object.entries(listing.sizes).filter(([path]) => isData(path)));
  return { ...place, ...listing, store, times, contents, inputs };
}

/** Brings the inputs into the page cache, from which an idle spell may have driven them. */
export function readThrough({ store, location, inputs }: BenchTable): void {
  if (store.name === 'disk') for (const path of inputs.keys()) readFileSync(join(location, path));
}

/** A compaction only adds files and moves pointers. The disk is flushed, so that nobody's fsync pays for this. */
export async function reset({ store, location, sizes, pointers }: BenchTable): Promise<void> {
  const added = (await sizesUnder(store.storage, location)).filter(([path]) => !(path in sizes));
  const [failure] = await store.storage.delete(added.map(([path]) => `${location}/${path}`));
  if (failure) throw new Error(`${failure.location} could not be removed: ${failure.reason}`);
  for (const [path, text] of Object.entries(pointers))
    await store.storage.write(`${location}/${path}`, Buffer.from(text));
  execFileSync('sync', store.name === 'disk' ? ['-f', location] : []);
}
