// Loaded with `node --import`. Numbers the changes that the process makes to the names below one folder, and sends
// itself SIGKILL just before or just after the chosen one. Content is always written under a temporary name first, so
// these are all the states that a reader, or the next run, can find.
import { appendFileSync } from 'node:fs';
import promises from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';
import process from 'node:process';

const { folder, step, moment, log } = JSON.parse(process.env.KILL_PLAN);
const isTemporary = (path) => path.endsWith('.tmp');
let steps = 0;

function watch(name, targetIndex) {
  const original = promises[name];
  promises[name] = async (...args) => {
    const target = String(args[targetIndex]);
    if (!target.startsWith(folder) || isTemporary(target)) return original(...args);
    const isChosen = ++steps === step;
    if (log) appendFileSync(log, `${name} ${target.slice(folder.length)}\n`);
    if (isChosen && moment === 'before') process.kill(process.pid, 'SIGKILL');
    try {
      return await original(...args);
    } finally {
      if (isChosen) process.kill(process.pid, 'SIGKILL');
    }
  };
}

for (const name of ['link', 'rename']) watch(name, 1);
for (const name of ['unlink', 'rm']) watch(name, 0);
syncBuiltinESMExports();
