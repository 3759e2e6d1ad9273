/** How each engine, Dredge included, is configured to see the same tables. */
import { javaS3Properties, s3Properties, type S3Store } from './services/s3.js';

type Properties = Readonly<Record<string, string>>;

export interface Warehouse {
  /** An absolute path or an S3 URL, with no trailing slash. */
  readonly warehouse: string;
  readonly s3?: S3Store | undefined;
}

export interface CatalogSpec {
  /** The same in every engine, and it must be in `dredge.yaml` too: SQL catalogs key their rows by it. */
  readonly name: string;
  readonly kind: 'rest' | 'sqlite' | 'postgres' | 'hadoop' | 'delta';
  readonly store: 'local' | 's3';
  readonly warehouse: string;
  /** The entry under `catalogs:` in `dredge.yaml`. */
  readonly dredge: Properties;
  readonly spark?: Properties;
  readonly pyiceberg?: Properties;
}

export const warehouseUrl = ({ warehouse, s3 }: Warehouse) => (s3 ? warehouse : `file://${warehouse}`);

const identity = (name: string, kind: CatalogSpec['kind'], { warehouse, s3 }: Warehouse) =>
  ({ name, kind, warehouse, store: s3 ? 's3' : 'local' }) as const;
const io = (at: Warehouse) => ({ warehouse: warehouseUrl(at), ...(at.s3 && s3Properties(at.s3)) });
const javaIo = (at: Warehouse) => ({ warehouse: warehouseUrl(at), ...(at.s3 && javaS3Properties(at.s3)) });
const jdbc = (at: Warehouse) => ({ type: 'jdbc', 'jdbc.schema-version': 'V1', ...javaIo(at) });

export function restCatalog(name: string, at: Warehouse, uri: string): CatalogSpec {
  const shared = { type: 'rest', uri, ...io(at) };
  return { ...identity(name, 'rest', at), dredge: shared, pyiceberg: shared, spark: { ...shared, ...javaIo(at) } };
}

export function sqliteCatalog(name: string, at: Warehouse, file: string): CatalogSpec {
  // SQLAlchemy's spelling: an absolute path makes four slashes.
  const shared = { type: 'sql', uri: `sqlite:///${file}`, ...io(at) };
  return {
    ...identity(name, 'sqlite', at),
    dredge: shared,
    pyiceberg: shared,
    spark: { ...jdbc(at), uri: `jdbc:sqlite:${file}`, 'jdbc.busy_timeout': '30000' },
  };
}

export function postgresCatalog(name: string, at: Warehouse, uri: string): CatalogSpec {
  const { host, pathname, username, password } = new URL(uri);
  return {
    ...identity(name, 'postgres', at),
    dredge: { type: 'sql', uri, ...io(at) },
    pyiceberg: { type: 'sql', uri: uri.replace('postgresql:', 'postgresql+psycopg2:'), ...io(at) },
    spark: {
      ...jdbc(at),
      uri: `jdbc:postgresql://${host}${pathname}`,
      'jdbc.user': username,
      'jdbc.password': password,
    },
  };
}

/**
 * On S3, `writers` holds only while Spark is idle: neither HadoopCatalog nor Delta's default log store
 * commits by conditional put. delta-rs does.
 */
const pathEntry = ({ warehouse, s3 }: Warehouse) => ({
  type: 'path',
  warehouse,
  ...(s3 && { ...s3Properties(s3), writers: 'conditional-put' }),
});

/** File-system Iceberg tables. PyIceberg can read them, but not write. */
export function hadoopCatalog(name: string, at: Warehouse): CatalogSpec {
  // Hadoop's users write `s3a://`, and that is what ends up in the tables' metadata.
  const warehouse = warehouseUrl(at).replace('s3://', 's3a://');
  return { ...identity(name, 'hadoop', at), dredge: pathEntry(at), spark: { type: 'hadoop', warehouse } };
}

/** A folder of Delta tables, which the peers address by URL. */
export function deltaCatalog(name: string, at: Warehouse): CatalogSpec {
  return { ...identity(name, 'delta', at), dredge: pathEntry(at) };
}
