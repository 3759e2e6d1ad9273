import { utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { DAY } from '../../../src/base/units.js';
import { spark } from '../delta-e2e/spark.js';
import { stored } from '../delta-e2e/stored.js';

/** Past every default retention of Dredge and of Spark, but for that of a Delta log. */
export const LONG_AGO_MS = 10 * DAY;

/** SQL values whose folder names need escaping, or look as if they had been escaped. */
export const ODD_VALUES = ["'a b+c'", "'50%20/é=:'", 'NULL'];

export const without = (paths, others) => paths.filter((path) => !others.includes(path));

export const differences = (ours, theirs) => ({
  onlyOurs: without(ours, theirs).sort(),
  onlyTheirs: without(theirs, ours).sort(),
});

/** Sorted paths below the table, however each engine spells the way there. */
export const below = ({ namespace }, locations) =>
  locations.map((location) => location.split(`/${namespace}/events/`)[1] ?? location).sort();

/** On a local disk, Hadoop keeps one beside each file that it writes. */
export const checksumOf = (path) => path.replace(/[^/]+$/, '.$&.crc');
export const isChecksum = (path) => /(^|\/)\.[^/]*\.crc$/.test(path);

/** Without Dredge's own folder. */
export const tableFiles = async (url) => (await stored(url).list()).filter((path) => !path.startsWith('_dredge/'));

export async function plant(url, paths) {
  for (const path of paths) await stored(url).write(path, 'PAR1');
}

/** Local disk only. */
export async function ageFiles(url) {
  const then = new Date(Date.now() - LONG_AGO_MS);
  for (const path of await stored(url).list()) await utimes(join(url, path), then, then);
}

/** Every row of each version, tagged with that version, in one query. */
export const rowsOfVersions = ({ sql }, versions) =>
  spark.rows(versions.map((id) => `SELECT '${id}' AS version, * FROM ${sql} VERSION AS OF ${id}`).join(' UNION ALL '));
