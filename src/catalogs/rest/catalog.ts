/** Iceberg's REST catalog. `session.ts` makes authenticated requests, and `store.ts` loads and commits one table. */
import { UsageError } from '../../base/errors.js';
import { objectOf } from '../../base/json-values.js';
import { openIcebergTable } from '../../formats/iceberg/index.js';
import type { Catalog } from '../../table/catalog.js';
import type { ParquetRecords } from '../../table/parquet-records.js';
import type { Table } from '../../table/table.js';
import { retryableOnce } from '../retryable-once.js';
import { listAll } from './listing.js';
import { PolarisPolicies, withPolicies } from './polaris.js';
import { Session, type RestOptions } from './session.js';
import { glance } from './stamps.js';
import { RestStore } from './store.js';

/** A namespace may be dropped while we list. */
const DROPPED = [404];
/** How catalogs with one level of namespaces answer when asked for a second. */
const NOT_NESTED = [400, 406, 501];

async function* allNamespaces(session: Session): AsyncGenerator<string[]> {
  const seen = new Set<string>();
  const parents: string[][] = [[]];
  for (const parent of parents) {
    const isRoot = parent.length === 0;
    const children = listAll(session, {
      path: 'namespaces',
      query: isRoot ? {} : { parent: parent.join(session.namespaceSeparator) },
      key: 'namespaces',
      action: isRoot ? 'list its namespaces' : `list the namespaces in ${parent.join('.')}`,
      emptyOn: isRoot ? [] : [...DROPPED, ...NOT_NESTED],
    });
    for await (const child of children) {
      const levels = Array.isArray(child) ? child.filter((level) => typeof level === 'string') : [];
      // Some catalogs ignore `parent`, and list the top level again.
      if (levels.length === 0 || seen.has(JSON.stringify(levels))) continue;
      seen.add(JSON.stringify(levels));
      parents.push(levels);
      yield levels;
    }
  }
}

export class RestCatalog implements Catalog {
  private readonly session = retryableOnce(() => Session.open(this.options));

  private readonly polaris = retryableOnce(async () => {
    const { name, properties, clock } = this.options;
    if (properties.policies === undefined) return undefined;
    if (properties.policies === 'polaris') return new PolarisPolicies(await this.session(), clock);
    throw new UsageError(`The policies of catalog ${name} can only be "polaris", not "${properties.policies}"`);
  });

  constructor(private readonly options: RestOptions & { readonly parquet: ParquetRecords }) {}

  async *listTables(): AsyncGenerator<string> {
    const session = await this.session();
    for await (const levels of allNamespaces(session)) {
      const identifiers = listAll(session, {
        path: `${session.namespacePath(levels)}/tables`,
        key: 'identifiers',
        action: `list the tables in ${levels.join('.')}`,
        emptyOn: DROPPED,
      });
      for await (const identifier of identifiers) {
        const { name } = objectOf(identifier);
        if (typeof name === 'string') yield [this.options.name, ...levels, name].join('.');
      }
    }
  }

  async loadTable(name: string): Promise<Table> {
    const { parquet, clock } = this.options;
    const [store, polaris] = await Promise.all([this.store(name), this.polaris()]);
    const table = await openIcebergTable({ name, store, parquet, clock });
    return polaris ? withPolicies(table, await polaris.current(name, store.levels)) : table;
  }

  async glance(name: string, previous?: string): Promise<string> {
    return glance(await this.session(), name, previous, await this.polaris());
  }

  async store(name: string): Promise<RestStore> {
    return new RestStore(await this.session(), name, this.options.clock);
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}
