import { installed } from './installed.js';
import { answers, freePort, launch, scratchFolder, type Stoppable } from './process.js';
import { javaS3Properties, type S3Store } from './s3.js';

/** Iceberg's own REST servlet over a JdbcCatalog. Pass `s3` when the warehouse is there. */
export async function startRestCatalog(warehouse: string, s3?: S3Store): Promise<Stoppable & { readonly uri: string }> {
  const jars = installed('jars/rest');
  const port = await freePort();
  const uri = `http://127.0.0.1:${port}`;
  const properties = {
    type: 'jdbc',
    uri: 'jdbc:sqlite:catalog.db',
    'jdbc.schema-version': 'V1',
    clients: '1', // A second connection would turn racing commits into SQLITE_BUSY instead of a conflict.
    warehouse,
    ...(s3 && javaS3Properties(s3)),
  };
  const { stop } = await launch({
    folder: await scratchFolder('rest'),
    command: 'java',
    args: [
      ...['-Xmx512m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-cp', `${jars}:${jars}/*`],
      ...['RestCatalog', String(port)],
      ...Object.entries(properties).map(([key, value]) => `${key}=${value}`),
    ],
    ready: () => answers(`${uri}/v1/config`),
  });
  return { uri, stop };
}
