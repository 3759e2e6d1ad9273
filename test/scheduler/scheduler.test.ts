import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../src/base/units.js';
import { loadConfig, loadPolicies } from '../../src/policy/index.js';
import { isWindowOpen, windowOpenedAt } from '../../src/policy/window.js';
import { LivePolicies } from '../../src/scheduler/live-policies.js';
import { Scheduler } from '../../src/scheduler/scheduler.js';
import { scratchFolder } from '../support/scratch.js';
import { gate, logger } from './queue-contract.js';

const START = Date.parse('2030-03-01T12:00:00Z');
const ALL = 'compaction: {}\nexpiry: {}\norphans: {}';

/** The real scheduler and policy files, on a fake clock, over tables that are only a name and a version. */
async function startScheduler(policy, names = ['a']) {
  vi.useFakeTimers({ now: START, toFake: ['Date', 'setTimeout', 'clearTimeout'] });
  const folder = scratchFolder();
  mkdirSync(join(folder, 'policies'));
  writeFileSync(join(folder, 'dredge.yaml'), 'catalogs: { lake: { type: path, warehouse: ./lake } }');
  const setPolicy = (text) => writeFileSync(join(folder, 'policies', 'all.yaml'), `tables: ["lake.*"]\n${text}`);
  setPolicy(policy);
  const config = await loadConfig(join(folder, 'dredge.yaml'));

  const tables = new Map(names.map((name) => [name, { version: 1n, uuid: name }]));
  const lake = {
    catalogNames: ['lake'],
    async *listTables() {
      for (const name of tables.keys()) yield `lake.${name}`;
    },
    async loadTable(name) {
      const table = tables.get(name.slice(5));
      if (table.error) throw new Error(table.error);
      return { ...table, name, location: join(folder, 'lake', name.slice(5)), properties: {}, settings: {} };
    },
  };
  const passes = [];
  const result = vi.fn(async (table) => ({ report: { table } }));
  const maintainer = {
    parts: { lake, logger, clock: { now: () => Date.now() } },
    policies: new LivePolicies(config, logger, await loadPolicies(config)),
    pass({ table }, sections, { onlyFolds }) {
      passes.push(
        `${table.slice(5)}: ${sections.join(' ')}${onlyFolds && sections.includes('compaction') ? ' (folds)' : ''}`,
      );
      return result(table);
    },
  };
  const scheduler = new Scheduler(maintainer, { lookMs: MINUTE, expiryMs: HOUR, orphansMs: DAY });
  onTestFinished(() => (scheduler.stop(), void vi.useRealTimers()));

  /** The passes submitted while `ms` go by, and by a look at the end. */
  async function after(ms) {
    await vi.advanceTimersByTimeAsync(ms);
    await scheduler.look();
    return passes.splice(0);
  }
  return { scheduler, tables, after, setPolicy, result, passes };
}

test('auto compacts a table when it has changed, and expires and cleans it at longer intervals', async () => {
  const { tables, after } = await startScheduler(ALL);
  expect(await after(0)).toEqual(['a: orphans compaction expiry']);
  expect(await after(MINUTE)).toEqual([]);
  tables.get('a').version++;
  expect(await after(MINUTE)).toEqual(['a: compaction']);
  expect(await after(HOUR)).toEqual(['a: trash expiry']);
  expect(await after(DAY)).toEqual(['a: orphans expiry']);
});

test('an unchanged table is compacted again when its files have settled', async () => {
  const { after, result } = await startScheduler('compaction: {}');
  result.mockResolvedValueOnce({ report: {}, settlesAt: START + 10 * MINUTE });
  await after(0);
  expect(await after(9 * MINUTE)).toEqual([]);
  expect(await after(MINUTE)).toEqual(['a: compaction']);
  expect(await after(HOUR)).toEqual([]);
});

test('a failing table is tried ever less often, however often it changes, and a refused one only when it does', async () => {
  const { tables, after, result } = await startScheduler('compaction: {}');
  result.mockResolvedValue({ report: { compaction: { status: 'failed', reason: 'no' } } });
  const minutes = [];
  for (let minute = 1; minute <= 16; minute++, tables.get('a').version++) {
    if ((await after(MINUTE)).length > 0) minutes.push(minute);
  }
  expect(minutes).toEqual([1, 2, 4, 8, 16]);

  result.mockResolvedValue({ report: { compaction: { status: 'refused', reason: 'no' } } });
  expect(await after(HOUR)).toEqual(['a: compaction']);
  expect(await after(DAY)).toEqual([]);
});

test('new and recreated tables are picked up, and dropped ones let go', async () => {
  const { scheduler, tables, after } = await startScheduler('compaction: {}', ['a', 'b']);
  await after(0);
  tables.set('c', { version: 1n, uuid: 'c' }).set('a', { version: 1n, uuid: 'another' }).delete('b');
  expect(await after(MINUTE)).toEqual(['a: compaction', 'c: compaction']);
  expect((await scheduler.tables()).map(({ table }) => table)).toEqual(['lake.a', 'lake.c']);
});

test('an edited policy takes effect, and a broken edit leaves the last good one', async () => {
  const { tables, after, setPolicy } = await startScheduler(ALL);
  await after(0);
  setPolicy(ALL.replace('expiry: {}', 'expiry: { keep-last: 3 }'));
  expect(await after(MINUTE)).toEqual(['a: expiry']);
  setPolicy('compactoin: {}');
  tables.get('a').version++;
  expect(await after(MINUTE)).toEqual(['a: compaction']);
});

test('neither a broken table nor a slow pass holds up the rest, and a busy table gets no second pass', async () => {
  const { scheduler, tables, after, result } = await startScheduler('compaction: {}', ['broken', 'slow', 'fine']);
  const [started, slow] = [gate(), gate()];
  tables.get('broken').error = 'bad metadata';
  result.mockImplementation(async (table) => (table === 'lake.slow' ? slow.opened : (started.open(), { report: {} })));
  const first = scheduler.look();
  await started.opened;
  expect(await after(MINUTE)).toEqual(['fine: compaction', 'slow: compaction']);
  for (const table of tables.values()) table.version++;
  expect(await after(MINUTE)).toEqual(['fine: compaction']);
  expect((await scheduler.tables())[0]).toEqual({ table: 'lake.broken', error: 'bad metadata' });
  slow.open({ report: {} });
  await first;
});

test('each section keeps its own cron schedule, in the time zone of the window', async () => {
  const { after, passes } = await startScheduler(`
schedule: "0 2 * * *"
window: { hours: "01:00-05:00", timezone: Asia/Shanghai }
compaction: {}
expiry: { schedule: "30 3 * * *" }`);
  expect(await after(0)).toEqual([]); // 20:00 in Shanghai.
  expect(await after(6 * HOUR - MINUTE)).toEqual([]);
  await vi.advanceTimersByTimeAsync(MINUTE + 1);
  expect(passes.splice(0)).toEqual(['a: compaction']); // With no look.
  expect(await after(90 * MINUTE)).toEqual(['a: expiry']);
  expect(await after(HOUR)).toEqual([]);
});

test('what falls due outside the window runs when it opens', async () => {
  const { after } = await startScheduler(`
window: { hours: "22:00-02:00", timezone: UTC }
compaction: {}
expiry: { schedule: "0 13 * * *" }`);
  expect(await after(0)).toEqual([]);
  expect(await after(2 * HOUR)).toEqual([]);
  expect(await after(8 * HOUR)).toEqual(['a: compaction expiry']);
});

test('a window crosses midnight, excludes its end, and follows daylight saving', () => {
  const window = { startMinute: 23 * 60, endMinute: 60, timezone: 'America/New_York' };
  const isOpen = (time) => isWindowOpen(window, Date.parse(`2030-${time}:00Z`));
  expect(['01-10T03:59', '01-10T04:00', '01-10T05:30', '01-10T06:00'].map(isOpen)).toEqual([false, true, true, false]);
  expect(['07-10T03:00', '07-10T05:30'].map(isOpen)).toEqual([true, false]);
});

test('a window that crosses midnight opened the day before', () => {
  const window = { startMinute: 23 * 60, endMinute: 60, timezone: 'UTC' };
  expect(windowOpenedAt(window, Date.parse('2030-01-10T00:30:20Z'))).toBe(Date.parse('2030-01-09T23:00Z'));
});

test('delete files are folded outside the window, and an unchanged table is compacted when it opens', async () => {
  const { tables, after } = await startScheduler('window: { hours: "22:00-02:00" }\ncompaction: {}\nexpiry: {}');
  tables.get('a').deleteFiles = {};
  expect(await after(0)).toEqual(['a: compaction (folds)']);
  expect(await after(HOUR)).toEqual([]);
  expect(await after(9 * HOUR)).toEqual(['a: compaction expiry']);
});

test('the trash is checked between orphan runs, only after a change and not at every look', async () => {
  const { tables, after } = await startScheduler('orphans: {}');
  await after(0);
  expect(await after(HOUR)).toEqual([]);
  tables.get('a').version++;
  expect(await after(MINUTE)).toEqual(['a: trash']);
  tables.get('a').version++;
  expect(await after(MINUTE)).toEqual([]);
  expect(await after(3 * MINUTE)).toEqual(['a: trash']);
});

test('an expiry runs again when its grace ends, whatever its schedule', async () => {
  const { after, result } = await startScheduler('expiry: { schedule: "30 12 * * *", grace: 10m }');
  const deferred = { files: 1, bytes: 1, dueAt: new Date(START + 40 * MINUTE).toISOString() };
  const report = { expiredVersions: [], deleted: { files: 0 }, upkeep: [], deferred };
  result.mockResolvedValueOnce({ report: { expiry: { status: 'ok', report } } });
  await after(0);
  expect(await after(31 * MINUTE)).toEqual(['a: expiry']);
  expect(await after(8 * MINUTE)).toEqual([]);
  expect(await after(MINUTE)).toEqual(['a: expiry']);
});
