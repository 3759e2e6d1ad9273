import { dirname, join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { GiB } from '../../src/base/units.js';
import { loadConfig, loadPolicies } from '../../src/policy/index.js';
import { configOf, failureOf } from './support.js';

afterEach(() => vi.unstubAllEnvs());

test('relative paths start at the config file, also inside a SQLite URI', async () => {
  const config = await configOf(`
catalogs:
  dev: { type: sql, uri: "sqlite:///db/catalog.db?timeout=5", warehouse: ./wh }
  fixed: { type: sql, uri: "sqlite:////srv/catalog.db", warehouse: "file:///srv/wh" }
  raw: { type: path, warehouse: "s3://bucket/raw", writers: conditional_put }
  lake: { type: REST, uri: "https://catalog.example", warehouse: prod }
policies: ./rules
state: state
writers: dredge-only
storage: { s3.endpoint: "http://127.0.0.1:9000" }
worker: { memory: 2 GB, threads: 2, scratch: ../tmp, concurrency: 3 }
`);
  const folder = dirname(config.file);
  expect(config).toEqual({
    file: join(folder, 'dredge.yaml'),
    catalogs: {
      dev: {
        type: 'sql',
        properties: { uri: `sqlite:///${folder}/db/catalog.db?timeout=5`, warehouse: `${folder}/wh` },
      },
      fixed: { type: 'sql', properties: { uri: 'sqlite:////srv/catalog.db', warehouse: 'file:///srv/wh' } },
      raw: { type: 'path', writers: 'conditional-put', properties: { warehouse: 's3://bucket/raw' } },
      lake: { type: 'rest', properties: { uri: 'https://catalog.example', warehouse: 'prod' } },
    },
    policies: [join(folder, 'rules')],
    state: join(folder, 'state'),
    writers: 'dredge-only',
    storage: { 's3.endpoint': 'http://127.0.0.1:9000' },
    worker: { memoryBytes: 2 * GiB, threads: 2, scratchFolder: join(folder, '../tmp'), concurrency: 3 },
  });
});

test("a catalog's name and properties keep their spelling, nested or dotted", async () => {
  const { catalogs } = await configOf(`
catalogs:
  My_Lake:
    type: rest
    uri: https://catalog.example
    token: 0123
    header.X-Team_Id: 1e5
    s3: { path-style-access: true, region: no }
`);
  expect(catalogs.My_Lake.properties).toEqual({
    uri: 'https://catalog.example',
    token: '0123',
    'header.X-Team_Id': '1e5',
    's3.path-style-access': 'true',
    's3.region': 'no',
  });
});

test('an environment variable is a value, never more YAML', async () => {
  vi.stubEnv('LAKE_TOKEN', 'a", x: ${HOME} $& #\n');
  const { storage } = await configOf('storage: { a: "${LAKE_TOKEN}", b: "${LAKE_UNSET:-other}", c: "$${KEPT}" }');
  expect(storage).toEqual({ a: 'a", x: ${HOME} $& #\n', b: 'other', c: '${KEPT}' });
});

test('reports every mistake at once, with line, key and the nearest spelling', async () => {
  const error = await failureOf(
    configOf(`catalogs:
  a: { type: rset, uri: x }
  b: { type: rest, url: x }
  c: { type: path }
  d.e: { type: path, warehouse: x }
polices: ./p
queue: \${DREDGE_UNSET}
worker: { thread: 2 }`),
  );
  expect(error.problems.map(({ line, key, message }) => [line, key, message])).toEqual([
    [2, 'catalogs.a.type', 'unknown value: did you mean "rest"?'],
    [3, 'catalogs.b.url', 'unknown key: did you mean "uri"?'],
    [4, 'catalogs.c.warehouse', 'is required for type path'],
    [5, 'catalogs.d.e', expect.stringContaining('cannot hold a dot')],
    [6, 'polices', 'unknown key: did you mean "policies"?'],
    [7, 'queue', 'the environment variable DREDGE_UNSET is not set'],
    [8, 'worker.thread', 'unknown key: did you mean "threads"?'],
  ]);
});

test.each([
  'queue: http://user:hunter2@host',
  'state: mysql://user:hunter2@host',
  'worker: { memory: "${SECRET}" }',
  'storage: { token:hunter2 }',
  'storage: { token: a,hunter2 }',
  'storage: { token: *hunter2 }',
  'storage: { token: !hunter2 }',
  'storage: { token: "hunter2 }',
  'storage: { token: "\\hunter2" }',
  'storage: { token: [hunter2] }',
  'storage:\n  token: |hunter2',
  'storage:\n  token: hunter2\n  token: hunter2',
  'catalogs: { a: "postgresql://user:hunter2@host" }',
  'token=hunter2: x',
])('the error for %j holds no secret', async (content) => {
  vi.stubEnv('SECRET', 'hunter2');
  const error = await failureOf(configOf(content));
  expect(error.message).toMatch(/dredge\.yaml:\d/);
  expect(error.message + JSON.stringify(error.problems)).not.toContain('hunter2');
});

test('a config file or policy folder that was named must exist', async () => {
  await expect(loadConfig('/no/such/dredge.yaml')).rejects.toThrow('/no/such/dredge.yaml: no such file');
  await expect(loadPolicies(await configOf('policies: ./gone'))).rejects.toThrow(/policies: .*gone does not exist/);
});

test('an empty config is valid, and a second document is not', async () => {
  expect(await configOf('# nothing yet\n')).toMatchObject({ catalogs: {}, policies: [], queue: undefined });
  await expect(configOf('state: a\n---\nstate: b')).rejects.toThrow(':3: a config file holds one document');
});
