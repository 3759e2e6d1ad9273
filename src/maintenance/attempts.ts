import { backoffMs, type Clock } from '../base/clock.js';
import { DredgeError } from '../base/errors.js';
import type { CommitOutcome, Table } from '../table/table.js';

const MOST_ATTEMPTS = 40;
const MOST_UNKNOWN_OUTCOMES = 4;

/** Paces the attempts at one optimistic commit. */
export class Attempts {
  #count = 0;
  #unknown: Error[] = [];

  constructor(
    private readonly table: Table,
    private readonly clock: Clock,
  ) {}

  /**
   * Waits, and says whether to try again. False means that writers won every time and nothing landed. It throws rather
   * than say so while an earlier attempt may still land.
   */
  async again(outcome: Exclude<CommitOutcome, { kind: 'committed' }>): Promise<boolean> {
    if (outcome.kind === 'unknown') this.#unknown.push(outcome.cause);
    if (++this.#count < MOST_ATTEMPTS && this.#unknown.length < MOST_UNKNOWN_OUTCOMES) {
      // A race is decided by who is quicker after reloading; a store that fails needs real time.
      await this.clock.sleep(
        outcome.kind === 'raced' ? backoffMs(this.#count, 5, 500) : backoffMs(this.#count, 250, 5000),
      );
      return true;
    }
    const cause = this.#unknown.at(-1);
    if (cause === undefined) return false;
    throw new DredgeError(
      `${this.table.name}: could not learn whether the commit landed, so nothing was deleted: ${cause.message}`,
      { cause },
    );
  }
}
