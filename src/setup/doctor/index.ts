/** Tries everything that a config names, and says what is missing. */
import type { Finding } from './findings.js';
import { examineEngine, examineQueue, examineScratch, examineState } from './service.js';
import { examineCatalog, examinePaths, type TableParts } from './tables.js';

export type { Finding };

const NO_CONFIG: Finding = {
  subject: 'config',
  check: 'find dredge.yaml',
  status: 'warning',
  detail: 'there is none here, so no catalog or store was tried',
  advice: 'Name it with --config, or write one with dredge init',
};

export async function diagnose(parts: TableParts): Promise<Finding[]> {
  const { config, lake, delegates } = parts;
  const all = await Promise.all([
    ...lake.catalogNames.map((name) => examineCatalog(name, parts)),
    examinePaths(parts),
    ...delegates.names.map((name) => examineEngine(name, delegates)),
    examineQueue(config),
    examineState(config),
    examineScratch(config),
  ]);
  return [...(config.file === undefined ? [NO_CONFIG] : []), ...all.flat()];
}
