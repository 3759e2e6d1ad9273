import { join } from 'node:path';
import {
  deltaCatalog,
  hadoopCatalog,
  postgresCatalog,
  restCatalog,
  sqliteCatalog,
  warehouseUrl,
  type CatalogSpec,
  type Warehouse,
} from './catalogs.js';
import type { PeerAddress } from './clients/python.js';
import { startNative } from './services/native.js';
import { startPostgres } from './services/postgres.js';
import { removeFolder, scratchFolder, type Stoppable } from './services/process.js';
import { startRedis } from './services/redis.js';
import { startRestCatalog } from './services/rest-catalog.js';
import { startS3, type S3Store } from './services/s3.js';
import { startSpark, type SparkOptions } from './services/spark.js';

/** Plain data, so that it can cross into a test worker or through a file. */
export interface Addresses {
  readonly redisUrl: string;
  readonly postgresUrl: string;
  readonly s3: S3Store;
  readonly catalogs: readonly CatalogSpec[];
  readonly spark: PeerAddress;
  readonly native: PeerAddress;
}

/** Starts every server and peer. If one fails, the others are stopped. */
export async function startPeers(sparkOptions?: SparkOptions): Promise<Stoppable & { readonly addresses: Addresses }> {
  const lake = await scratchFolder('lake');
  const starts: Promise<Stoppable>[] = [];
  const track = <T extends Stoppable>(start: Promise<T>) => {
    starts.push(start);
    return start;
  };
  const stop = async () => {
    await Promise.allSettled(starts.map(async (start) => (await start).stop()));
    await removeFolder(lake);
  };

  try {
    const [redis, postgres, { store: s3 }] = await Promise.all([
      track(startRedis()),
      track(startPostgres()),
      track(startS3()),
    ]);
    const onBothStores = (kind: string, make: (name: string, at: Warehouse) => CatalogSpec | Promise<CatalogSpec>) => [
      Promise.resolve(make(`${kind}_local`, { warehouse: join(lake, kind) })),
      Promise.resolve(make(`${kind}_s3`, { warehouse: `s3://${s3.bucket}/${kind}`, s3 })),
    ];
    const catalogs = await Promise.all([
      ...onBothStores('rest', async (name, at) => {
        const { uri } = await track(startRestCatalog(warehouseUrl(at), at.s3));
        return restCatalog(name, at, uri);
      }),
      ...onBothStores('sqlite', (name, at) => sqliteCatalog(name, at, join(lake, `${name}.db`))),
      ...onBothStores('postgres', (name, at) => postgresCatalog(name, at, postgres.url)),
      ...onBothStores('hadoop', hadoopCatalog),
      ...onBothStores('delta', deltaCatalog),
    ]);
    const [spark, native] = await Promise.all([
      track(startSpark(catalogs, s3, sparkOptions)),
      track(startNative(catalogs, s3)),
    ]);
    return {
      addresses: {
        redisUrl: redis.url,
        postgresUrl: postgres.url,
        s3,
        catalogs,
        spark: spark.address,
        native: native.address,
      },
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
