const preload = new URL('kill-preload.mjs', import.meta.url).href;

const withPlan = (plan) => ({ nodeOptions: ['--import', preload], env: { KILL_PLAN: JSON.stringify(plan) } });

/** Options for a command that dies `before` or `after` its nth change, from 1, to the files below `folder`. */
export const killAt = (step, folder, moment = 'before') => withPlan({ folder, step, moment });

/** Options for a command that lives, and writes a line to the file `log` for each of those changes. */
export const logSteps = (folder, log) => withPlan({ folder, log });
