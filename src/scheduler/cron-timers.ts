import { schedule, type ScheduledTask } from 'node-cron';

export interface Cron {
  readonly expression: string;
  readonly timezone: string;
}

export const cronKey = ({ expression, timezone }: Cron): string => `${expression} ${timezone}`;

/** One timer for each distinct schedule, however many tables share it. */
export class CronTimers {
  private readonly tasks = new Map<string, ScheduledTask>();

  constructor(private readonly onDue: (key: string) => void) {}

  add(cron: Cron): void {
    const key = cronKey(cron);
    if (this.tasks.has(key)) return;
    const due = () => this.onDue(key);
    const task = schedule(cron.expression, due, { timezone: cron.timezone, suppressMissedWarning: true });
    task.on('execution:missed', due); // A busy or suspended process runs late rather than not at all.
    this.tasks.set(key, task);
  }

  /** Stops every other timer. */
  keepOnly(crons: readonly Cron[]): void {
    const wanted = new Set(crons.map(cronKey));
    for (const [key, task] of this.tasks) {
      if (wanted.has(key)) continue;
      void task.destroy();
      this.tasks.delete(key);
    }
  }
}
