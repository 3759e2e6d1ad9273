/** The table, the writer that never pauses, and the check of the rows against the writer's own record. */
import { createHash } from 'node:crypto';
import { messageOf } from '../../src/base/errors.js';
import type { sparkClient } from '../../test/interop/peers/clients/spark.js';

export type Spark = ReturnType<typeof sparkClient>;

const FIRST_ROWS = 400_000;
const FIRST_FILES_PER_PARTITION = 16;
const PARTITIONS = 4;
const ROWS_PER_APPEND = 2_000;
const ROWS_PER_UPDATE = 40;
const MOST_TRIES = 20;
const PAYLOAD = 'sha2(CAST(id AS string), 256)';

export interface Statements {
  /** Of each statement, from its first try until it committed. */
  readonly seconds: number[];
  /** The first line of each failed try's error. */
  readonly failures: string[];
}

const rowsBetween = (from: number, to: number, slices: number) =>
  `SELECT id, id % ${PARTITIONS} AS part, 0 AS updates, ${PAYLOAD} AS payload FROM range(${from}, ${to}, 1, ${slices})`;

export class Writer {
  readonly appends: Statements = { seconds: [], failures: [] };
  readonly updates: Statements = { seconds: [], failures: [] };
  readonly #updatesById = new Map<number, number>();
  #rows = FIRST_ROWS;
  #draws = 0;

  constructor(
    private readonly spark: Spark,
    private readonly table: string,
  ) {}

  async createTable(): Promise<void> {
    await this.spark.sql(
      `CREATE TABLE ${this.table} (id bigint, part bigint, updates int, payload string) USING iceberg PARTITIONED BY (part)
        TBLPROPERTIES ('format-version' = '2', 'write.update.mode' = 'merge-on-read', 'write.distribution-mode' = 'none')`,
      `INSERT INTO ${this.table} ${rowsBetween(0, FIRST_ROWS, FIRST_FILES_PER_PARTITION)}`,
    );
  }

  async writeFor(durationMs: number): Promise<void> {
    const end = Date.now() + durationMs;
    while (Date.now() < end) {
      const appended = rowsBetween(this.#rows, this.#rows + ROWS_PER_APPEND, 1);
      await this.#commit(this.appends, `INSERT INTO ${this.table} ${appended}`);
      this.#rows += ROWS_PER_APPEND;

      const ids = [...new Set(Array.from({ length: ROWS_PER_UPDATE }, () => this.#randomId()))];
      await this.#commit(this.updates, `UPDATE ${this.table} SET updates = updates + 1 WHERE id IN (${ids.join()})`);
      for (const id of ids) this.#updatesById.set(id, (this.#updatesById.get(id) ?? 0) + 1);
    }
  }

  /** What differs between the table and the record, if anything. */
  async wrongRows(): Promise<string | undefined> {
    const [found] = await this.spark.sql<{ total: number; sound: number }>(
      `SELECT count(*) AS total, count(DISTINCT IF(id BETWEEN 0 AND ${this.#rows - 1} AND payload = ${PAYLOAD}, id, NULL)) AS sound
        FROM ${this.table}`,
    );
    if (found?.total !== this.#rows || found.sound !== this.#rows) {
      return `${found?.total} rows, ${found?.sound} of them distinct and intact, instead of ${this.#rows}`;
    }
    const updated = await this.spark.sql<{ id: number; updates: number }>(
      `SELECT id, updates FROM ${this.table} WHERE updates IS DISTINCT FROM 0`,
    );
    const right = updated.filter(({ id, updates }) => this.#updatesById.get(id) === updates).length;
    const expected = this.#updatesById.size;
    if (right === expected && updated.length === expected) return undefined;
    return `${updated.length} updated rows, ${right} of them as recorded, instead of ${expected}`;
  }

  #randomId(): number {
    return createHash('sha256').update(String(this.#draws++)).digest().readUInt32BE() % this.#rows;
  }

  async #commit({ seconds, failures }: Statements, statement: string): Promise<void> {
    const start = performance.now();
    for (let tries = 1; ; tries++) {
      try {
        await this.spark.sql(statement);
        seconds.push((performance.now() - start) / 1000);
        return;
      } catch (error) {
        if (tries === MOST_TRIES) throw error;
        failures.push(causeOf(error));
      }
    }
  }
}

/** Java's own words, without the file names that make each message unique. */
function causeOf(error: unknown): string {
  const message = messageOf(error);
  return /iceberg\.exceptions\.(\w+: [^:\n]*)/.exec(message)?.[1] ?? message.slice(0, 200);
}
