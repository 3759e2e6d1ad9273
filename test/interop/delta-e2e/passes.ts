import { expect } from 'vitest';
import { byTable, sectionOf, TIDY_NOW } from '../support/project.js';

export const COMPACT_NOW = { compaction: TIDY_NOW.compaction };

/** Leaves only the newest version, in the log as well. */
export const FORGET_NOW = { ...TIDY_NOW, expiry: { ...TIDY_NOW.expiry, 'log-older-than': '0s' } };

/** `dredge run`, whatever its exit code, so that one table's failure fails only that table's test. */
export async function runPolicies(project, policies) {
  project.setPolicies(policies);
  const { stdout, stderr } = await project.start(['run', '--json']).finished;
  expect(stdout, stderr).toContain('"tables"');
  return byTable(JSON.parse(stdout).tables);
}

export function expectRewritten(report) {
  const compaction = sectionOf(report, 'compaction');
  const statuses = new Set(compaction.results.map(({ status }) => status));
  expect([...statuses], JSON.stringify(compaction)).toEqual(['committed']);
  return compaction;
}
