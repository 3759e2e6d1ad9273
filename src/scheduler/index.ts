/**
 * What runs when. `scheduler.ts` and `schedule.ts` decide that a table is due, and `run.ts` takes every table once.
 * Both hand passes to `maintainer.ts`, which joins the jobs of `pass/` to the BullMQ flows of `queue/`.
 */
export { Maintainer, openBackend, openRedisBackend, type Parts } from './maintainer.js';
export { logPass } from './outcomes.js';
export { planTables, runTables, type RunProgress } from './run.js';
export { DEFAULT_INTERVALS, type Intervals } from './schedule.js';
export { Scheduler } from './scheduler.js';
export { awaitStateFolder, type StateLock } from './state-folder.js';
