/**
 * Other engines and real servers for the interop tests, which import this file.
 *
 * `setup.sh` installs them, `start.ts` and `services/` run them, and `clients/` talk to them; those also work
 * outside Vitest. All tests share one set of peers, so each takes a namespace of its own.
 */
import { randomBytes } from 'node:crypto';
import { inject } from 'vitest';
import type { CatalogSpec } from './catalogs.js';
import { deltarsClient } from './clients/deltars.js';
import { pyicebergClient } from './clients/pyiceberg.js';
import { sparkClient } from './clients/spark.js';

export { isolatedEnv } from './services/process.js';
export { s3Client, s3Env, s3Properties } from './services/s3.js';

const addresses = inject('peers');

export const { redisUrl, postgresUrl, s3 } = addresses;
export const spark = sparkClient(addresses.spark);
export const pyiceberg = pyicebergClient(addresses.native);
export const deltars = deltarsClient(addresses.native);

export const icebergCatalogs = addresses.catalogs.filter(({ kind }) => kind !== 'delta');
export const deltaCatalogs = addresses.catalogs.filter(({ kind }) => kind === 'delta');

export function catalog(name: `${CatalogSpec['kind']}_${CatalogSpec['store']}`): CatalogSpec {
  const found = addresses.catalogs.find((candidate) => candidate.name === name);
  if (!found) throw new Error(`No catalog is called ${name}`);
  return found;
}

/** Names a table in a new, empty namespace. The caller creates the table. */
export async function newTable(within: CatalogSpec, name = 'events') {
  const namespace = `ns_${randomBytes(6).toString('hex')}`;
  if (within.pyiceberg) {
    await pyiceberg.python('load_catalog(catalog).create_namespace(namespace)', { catalog: within.name, namespace });
  }
  const id = `${within.name}.${namespace}.${name}`;
  const url = `${within.warehouse}/${namespace}/${name}`;
  return { id, url, namespace, sql: within.kind === 'delta' ? `delta.\`${url}\`` : id };
}
