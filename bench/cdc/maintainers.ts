/** What runs beside the writer in each phase. */
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { messageOf } from '../../src/base/errors.js';
import type { CatalogSpec } from '../../test/interop/peers/catalogs.js';
import { answers, freePort, launch } from '../../test/interop/peers/services/process.js';
import type { Spark } from './writer.js';

const MIN_FILES = 3;
const SETTLE = '5s';
const PAUSE_MS = 1_000;

export interface Stage {
  readonly spark: Spark;
  readonly catalog: CatalogSpec;
  readonly table: string;
  /** Empty, and removed by the caller. */
  readonly folder: string;
}

export interface Maintainer {
  readonly name: string;
  readonly label: string;
  /** Resolves with a function that lets the running work end, and gives whatever went wrong. */
  readonly start: (stage: Stage) => Promise<() => Promise<string[]>>;
}

const startDredge: Maintainer['start'] = async (stage) => {
  const { catalog, table } = stage;
  const folder = join(stage.folder, 'dredge');
  const config = { catalogs: { [catalog.name]: catalog.dredge }, policies: './policy.yaml' };
  const policy = { tables: [table], compaction: { settle: SETTLE, 'min-files': MIN_FILES } };
  await mkdir(folder);
  await writeFile(join(folder, 'dredge.yaml'), stringify(config));
  await writeFile(join(folder, 'policy.yaml'), stringify(policy));
  const port = await freePort();
  const { log, stop } = await launch({
    folder,
    command: process.execPath,
    args: [fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url)), 'serve', '--port', String(port)],
    ready: () => answers(`http://127.0.0.1:${port}/api/v1/tables`),
  });
  return async () => {
    const lines = (await readFile(log, 'utf8')).split('\n');
    await stop();
    return lines.filter((line) => /"reasons?":/.test(line));
  };
};

const startSparkLoop: Maintainer['start'] = ({ spark, catalog, table }) => {
  const statement = `CALL ${catalog.name}.system.rewrite_data_files(table => '${table}',
    options => map('min-input-files', '${MIN_FILES}', 'partial-progress.enabled', 'true'))`;
  const stopping = new AbortController();
  const problems: string[] = [];
  const loop = async () => {
    while (!stopping.signal.aborted) {
      await spark
        .python('spark.sparkContext.setLocalProperty("spark.scheduler.pool", "compaction")\nsql(statement)', {
          statement,
        })
        .catch((error: unknown) => problems.push(messageOf(error).slice(0, 200)));
      await sleep(PAUSE_MS);
    }
    return problems;
  };
  const ended = loop();
  return Promise.resolve(() => (stopping.abort(), ended));
};

export const MAINTAINERS: readonly Maintainer[] = [
  { name: 'none', label: 'no maintenance', start: () => Promise.resolve(() => Promise.resolve([])) },
  { name: 'dredge', label: '`dredge serve`', start: startDredge },
  { name: 'spark', label: 'Spark `rewrite_data_files`', start: startSparkLoop },
];
