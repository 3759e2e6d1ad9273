import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { runOnServer } from '../../src/server/client.js';
import { startService } from '../../src/server/index.js';
import { eventually } from './queue-contract.js';
import { COMPACT, createSite, statuses } from './site.js';

const NEVER = { ...COMPACT, schedule: '0 0 29 2 *' };

async function serve(site, options = {}) {
  const service = await startService(site.parts, { port: 0, ...options });
  onTestFinished(() => service.stop());
  return service;
}

/** Not `fetch`, which will not set a Host. */
function send(url, { body = undefined, headers = {} } = {}) {
  const options = { method: body ? 'POST' : 'GET', headers: { 'content-type': 'application/json', ...headers } };
  return new Promise((resolve, reject) => {
    request(url, options, async (response) => resolve([response.statusCode, JSON.parse(await text(response))]))
      .on('error', reject)
      .end(body);
  });
}

test('the service compacts new tables and new files by itself', async () => {
  const site = await createSite(COMPACT);
  const reports = [];
  const { url } = await serve(site, { intervals: { lookMs: 50 }, onPass: (report) => reports.push(report) });
  const table = await site.addTable('events');
  await eventually(() => expect(reports.flatMap(statuses)).toEqual(['committed']));
  await table.append();
  await eventually(() => expect(reports.flatMap(statuses)).toEqual(['committed', 'committed']));
  expect(await table.rows()).toEqual(table.written());
  const tables = [{ table: 'lake.events', lastPassAt: expect.any(String) }];
  expect(await send(`${url}/api/v1/tables`)).toEqual([200, { tables }]);
});

test('the API runs the tables that the policies select, and turns away everything else', async () => {
  const site = await createSite({ ...NEVER, exclude: ['lake.private'] });
  const [table, excluded] = [await site.addTable('events'), await site.addTable('private')];
  const outside = await site.addTable('outside', 1, 'elsewhere');
  const { url } = await serve(site);
  const post = async (body, headers = {}) => (await send(`${url}/api/v1/runs`, { body, headers }))[0];

  expect(await send(`${url}/healthz`)).toEqual([200, { status: 'ok' }]);
  expect(await send(`${url}/readyz`)).toEqual([200, { status: 'ready' }]);
  expect((await send(`${url}/api/v1/runs/unknown`))[0]).toBe(404);
  expect((await send(`${url}/api/v1/tables`, { headers: { host: 'other.example' } }))[0]).toBe(403);
  expect(await post('{}', { origin: 'https://other.example' })).toBe(403);
  expect(await post('{}', { origin: 'null' })).toBe(403);
  expect(await post('{}', { 'content-type': 'text/plain' })).toBe(415);
  expect(await post(JSON.stringify({ tables: ['x'.repeat(70_000)] }))).toBe(413);
  for (const body of ['{', '[]', '{"dry_run":true}', '{"tables":"lake.events"}']) expect(await post(body)).toBe(400);
  for (const name of [excluded.name, excluded.location, outside.location]) {
    await expect(runOnServer(url, { tables: [name] })).rejects.toThrow("the service's policies select no such table");
  }
  const [planned] = await runOnServer(url, { dryRun: true });
  expect(planned.compaction.report).toMatchObject({ dryRun: true, groups: [{ files: 2 }] });
  expect(await table.files()).toHaveLength(2);

  expect((await runOnServer(url, { tables: [table.location, 'lake.e*'] })).map(statuses)).toEqual([['committed']]);
  expect([...(await excluded.files()), ...(await outside.files())]).toHaveLength(4);

  await expect(startService(site.parts, { port: 0 })).rejects.toThrow(`is already using ${site.parts.config.state}`);
});
