import type { CatalogSpec } from '../catalogs.js';
import { startPython } from './python.js';
import { s3Env, s3Properties, type S3Store } from './s3.js';

/** PyIceberg and delta-rs, the peers that need no JVM, in one process. */
export function startNative(catalogs: readonly CatalogSpec[], s3?: S3Store) {
  const settings = {
    catalogs: Object.fromEntries(catalogs.map((catalog) => [catalog.name, catalog])),
    io: s3 ? s3Properties(s3) : {},
    storage_options: s3 ? { ...s3Env(s3), AWS_ALLOW_HTTP: 'true', conditional_put: 'etag' } : {},
  };
  return startPython('native_peer', settings, s3 && s3Env(s3));
}
