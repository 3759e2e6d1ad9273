import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dredge, dredgeJson } from '../../support/dredge.js';
import { deltars, spark } from '../peers/index.js';
import { expireFully, names, unpack } from './corpus.js';

const REFUSED = {
  simple_table_features: 'blahabl',
  table_with_liquid_clustering: 'liquid',
};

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

const bySpark = (url) => spark.rows(`SELECT * FROM delta.\`${url}\``);

/** PyArrow casts each live file to the table's current types. */
const byPyArrow = (url) =>
  deltars.python(
    `table = load_delta(url)
schema = pa.schema(table.schema().to_arrow())
return canonical(pa.concat_tables(pq.read_table(file).cast(schema) for file in table.file_uris()))`,
    { url },
  );

/** delta-rs is much the fastest, so it judges every table that it reads correctly. */
const OTHER_JUDGES = {
  // Spark does not read it with default settings: only the preview allowed its change from byte to decimal(4,1).
  'type-widening': byPyArrow,
  // delta-rs wraps its INT96 values of the year 9999 round to 1816.
  table_with_edge_timestamps: bySpark,
  'basic-with-vacuum-protocol-check-feature': bySpark,
  // delta-rs refuses its protocol, and Arrow cannot hold its lists of variants.
  'spark-shredded-variant-preview-delta': (url) => spark.rows(`SELECT to_json(struct(*)) FROM delta.\`${url}\``),
};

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
    const rows = () => (OTHER_JUDGES[name] ?? deltars.rows)(url);
    const before = await rows();
    const isRewritable = (await fullestPartition(url)) > 1;

    const { commits } = await dredgeJson(['compact', url, '--min-files', '2']);
    if (isRewritable) expect(commits).not.toEqual([]);
    expect(await fullestPartition(url)).toBe(1);
    expect(await rows()).toEqual(before);

    await expireFully(url);
    expect(await rows()).toEqual(before);
  },
);
