import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { dredge, dredgeJson } from '../../support/dredge.js';
import { scratchFolder } from '../../support/scratch.js';
import { deltars, spark } from '../peers/index.js';
import { expireFully } from './expire-fully.js';

const corpus = fileURLToPath(new URL('../../../../shared/corpus/delta', import.meta.url));
const names = readdirSync(corpus).map((file) => file.replace('.tar.gz', ''));

const REFUSED = {
  simple_table_features: 'blahabl',
  'spark-shredded-variant-preview-delta': 'variantShredding-preview',
  table_with_liquid_clustering: 'liquid',
};

function unpack(name) {
  const folder = scratchFolder();
  execFileSync('tar', ['-xzf', join(corpus, `${name}.tar.gz`), '-C', folder, '--strip-components=1']);
  return folder;
}

const contents = (folder) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .sort()
    .map((name) => [
      name,
      statSync(join(folder, name)).isFile() &&
        createHash('md5')
          .update(readFileSync(join(folder, name)))
          .digest('hex'),
    ]);

/** delta-rs is much the faster, so Spark judges only what delta-rs cannot read. */
async function judge(url) {
  const byDeltaRs = () => deltars.rows(url);
  const bySpark = () => spark.rows(`SELECT * FROM delta.\`${url}\``);
  return byDeltaRs().then(
    (before) => ({ before, rows: byDeltaRs }),
    async () => ({ before: await bySpark(), rows: bySpark }),
  );
}

/** By delta-rs's reading of the log, so that Dredge is not the judge of whether it had work to do. */
const fullestPartition = (url) =>
  deltars.python(
    `from collections import Counter
files = pa.table(load_delta(url).get_add_actions(flatten=True))
columns = [files[name].to_pylist() for name in files.column_names if name.startswith("partition.")]
return max(Counter(zip(*columns)).values()) if columns else files.num_rows`,
    { url },
  );

test.each(Object.entries(REFUSED))('%s is refused for %s, with not one byte changed', async (name, feature) => {
  const url = unpack(name);
  const before = contents(url);
  for (const command of [
    ['compact', url, '--min-files', '2'],
    ['expire', url],
    ['orphans', url],
  ]) {
    const { code, stderr } = await dredge(command);
    expect({ code, stderr }).toEqual({ code: 3, stderr: expect.stringContaining(feature) });
  }
  expect(contents(url)).toEqual(before);
});

test.each(names.filter((name) => !(name in REFUSED)))(
  '%s keeps its rows through compaction and expiry',
  async (name) => {
    const url = unpack(name);
    const { before, rows } = await judge(url);
    const isRewritable = (await fullestPartition(url)) > 1;

    const { commits } = await dredgeJson(['compact', url, '--min-files', '2']);
    if (isRewritable) expect(commits).not.toEqual([]);
    expect(await fullestPartition(url)).toBe(1);
    expect(await rows()).toEqual(before);

    await expireFully(url);
    expect(await rows()).toEqual(before);
  },
);
