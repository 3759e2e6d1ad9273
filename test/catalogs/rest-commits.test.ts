import { expect, test, vi } from 'vitest';
import { systemClock } from '../../src/base/clock.js';
import { RestCatalog } from '../../src/catalogs/rest/catalog.js';
import { jsonReply, startProxy } from '../support/proxy.js';

const LOADED = { metadata: { location: '/lake/orders' } };
const failure = (code) => jsonReply(code, { error: { code, message: 'injected', type: 'Injected' } });
const removal = (count) => ({
  requirements: [],
  updates: [{ action: 'remove-snapshots', 'snapshot-ids': Array.from({ length: count }, (_, id) => BigInt(id)) }],
});

/** A catalog that answers each commit with what `answer` makes of its updates. */
async function catalogThat(answer) {
  const proxy = await startProxy('http://127.0.0.1:1');
  const commits = [];
  proxy.intercept(
    () => true,
    ({ method, body }) => {
      if (method === 'GET') return jsonReply(200, LOADED);
      const { updates } = JSON.parse(String(body));
      commits.push(updates);
      return answer(updates) ?? jsonReply(200, LOADED);
    },
    Infinity,
  );
  const options = { name: 'lake', uri: proxy.url, properties: {}, clock: systemClock, parquet: undefined };
  const store = await new RestCatalog(options).store('lake.shop.orders');
  const base = await store.load();
  return { commits, commit: async (change = removal(1)) => (await store.commit(base, change)).kind };
}

const takesOneAtATime = (status) => (updates) =>
  updates.some((update) => update['snapshot-ids'].length > 1) ? failure(status) : undefined;

test('snapshots are removed one to an update, as older catalogs require', async () => {
  const { commit, commits } = await catalogThat(takesOneAtATime(500));
  expect(await commit(removal(3))).toBe('committed');
  expect(commits).toEqual([[0, 1, 2].map((id) => ({ action: 'remove-snapshots', 'snapshot-ids': [id] }))]);
});

test.each([
  [400, 'raced'],
  [500, 'unknown'],
])('a large removal is offered whole, and after a %i one by one', async (status, first) => {
  const { commit, commits } = await catalogThat(takesOneAtATime(status));
  expect([await commit(removal(1001)), await commit(removal(1001))]).toEqual([first, 'committed']);
  expect(commits.map((updates) => updates.length)).toEqual([1, 1001]);
});

test('a catalog that keeps asking for a login fails the commit, which is not put down to writers', async () => {
  const statuses = [401, 409, 401, 401];
  const { commit } = await catalogThat(() => failure(statuses.shift()));
  expect([await commit(), await commit(), await commit()]).toEqual(['raced', 'raced', 'raced']);
  await expect(commit()).rejects.toThrow('HTTP 401');
});

test('a rate limit is waited out for as long as the catalog asks, four times', async ({ onTestFinished }) => {
  const sleep = vi.spyOn(systemClock, 'sleep').mockResolvedValue();
  onTestFinished(() => sleep.mockRestore());
  const { commit } = await catalogThat(() => ({ status: 429, headers: { 'retry-after': '7' } }));
  for (let attempt = 0; attempt < 4; attempt++) expect(await commit()).toBe('raced');
  await expect(commit()).rejects.toThrow('HTTP 429');
  expect(sleep.mock.calls).toEqual(Array(4).fill([7000]));
});
