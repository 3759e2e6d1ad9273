/**
 * `npm run bench:cdc`: compaction beside a writer that never pauses. Each phase's result goes to stderr as it ends,
 * and the table of all to stdout.
 *
 * `writer.ts` is the load and the check of the rows, `maintainers.ts` what runs beside it, and `files.ts` what is counted.
 */
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Command } from 'commander';
import { messageOf } from '../../src/base/errors.js';
import { MINUTE } from '../../src/base/units.js';
import { type CatalogSpec, restCatalog, warehouseUrl } from '../../test/interop/peers/catalogs.js';
import { sparkClient } from '../../test/interop/peers/clients/spark.js';
import { removeFolder, scratchFolder, type Stoppable } from '../../test/interop/peers/services/process.js';
import { startRestCatalog } from '../../test/interop/peers/services/rest-catalog.js';
import { startSpark } from '../../test/interop/peers/services/spark.js';
import { positive, someOf } from '../options.js';
import { CATALOG, CORES, SPARK_OPTIONS } from '../peers.js';
import { MAINTAINERS } from './maintainers.js';
import { type Phase, runPhase } from './phase.js';
import { causes, resultsTable } from './report.js';
import { type Spark, Writer } from './writer.js';

/** Of a phase's length. Without it, the first phase would pay for compiling Spark's hot paths. */
const WARM_UP_SHARE = 0.1;
const NAMESPACE = `${CATALOG}.cdc`;

const { minutes, only } = new Command('npm run bench:cdc --')
  .description('Measures compaction beside a Spark writer that appends and updates without pause.')
  .option('--minutes <n>', 'the length of each phase', positive, 5)
  .addOption(
    someOf(
      'only',
      MAINTAINERS.map(({ name }) => name),
      'phases',
    ),
  )
  .parse()
  .opts<{ minutes: number; only: readonly string[] }>();

/** A phase that fails costs only itself. */
async function runPhases(spark: Spark, catalog: CatalogSpec, scratch: string): Promise<Phase[]> {
  const phases: Phase[] = [];
  for (const maintainer of MAINTAINERS.filter(({ name }) => only.includes(name))) {
    const folder = join(scratch, maintainer.name);
    await mkdir(folder);
    console.error(`${maintainer.label}: writing for ${minutes} minutes`);
    try {
      const stage = { spark, catalog, folder, table: `${NAMESPACE}.with_${maintainer.name}` };
      const phase = await runPhase(maintainer, stage, minutes * MINUTE);
      phases.push(phase);
      console.error([resultsTable([phase]), ...causes(phase), ''].join('\n'));
      if (phase.wrongRows !== undefined) process.exitCode = 1;
    } catch (error) {
      console.error(`${maintainer.label} failed: ${messageOf(error)}`);
      process.exitCode = 1;
    }
  }
  return phases;
}

const scratch = await scratchFolder('bench');
const servers: Stoppable[] = [];
try {
  const at = { warehouse: join(scratch, 'warehouse') };
  const rest = await startRestCatalog(warehouseUrl(at));
  servers.push(rest);
  const catalog = restCatalog(CATALOG, at, rest.uri);
  const conf = { ...SPARK_OPTIONS.conf, 'spark.scheduler.mode': 'FAIR' };
  const jvm = await startSpark([catalog], undefined, { ...SPARK_OPTIONS, conf });
  servers.push(jvm);
  const spark = sparkClient(jvm.address);

  console.error('Warming up');
  await spark.sql(`CREATE NAMESPACE ${NAMESPACE}`);
  const warmUp = new Writer(spark, `${NAMESPACE}.warm_up`);
  await warmUp.createTable();
  await warmUp.writeFor(WARM_UP_SHARE * minutes * MINUTE);

  const phases = await runPhases(spark, catalog, scratch);
  console.log(`${resultsTable(phases)}\n\nEach phase lasted ${minutes} minutes, on ${CORES} cores.`);
} finally {
  await Promise.all(servers.map((server) => server.stop()));
  await removeFolder(scratch);
}
