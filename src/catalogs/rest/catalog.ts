/** Iceberg's REST catalog. `session.ts` makes authenticated requests, and `store.ts` loads and commits one table. */
import { DredgeError } from '../../base/errors.js';
import type { Json } from '../../base/json.js';
import { openIcebergTable } from '../../formats/iceberg/index.js';
import { objectOf } from '../../formats/iceberg/json-values.js';
import type { MetadataStore } from '../../formats/iceberg/metadata-store.js';
import type { Catalog } from '../../table/catalog.js';
import type { ParquetRecords } from '../../table/parquet-records.js';
import type { Table } from '../../table/table.js';
import { retryableOnce } from '../retryable-once.js';
import { Session, type Query, type RestOptions } from './session.js';
import { RestStore } from './store.js';

interface Listing {
  readonly path: string;
  readonly query?: Query;
  readonly key: 'namespaces' | 'identifiers';
  readonly action: string;
  /** Statuses that mean, on the first page, that there is nothing to list. */
  readonly emptyOn: readonly number[];
}

/** A namespace may be dropped while we list. */
const DROPPED = [404];
/** How catalogs with one level of namespaces answer when asked for a second. */
const NOT_NESTED = [400, 406, 501];

async function* listAll(session: Session, { path, query, key, action, emptyOn }: Listing): AsyncGenerator<Json> {
  const seenTokens = new Set<string>();
  // An empty token tells the catalog that we can page.
  for (let pageToken = ''; !seenTokens.has(pageToken);) {
    seenTokens.add(pageToken);
    const reply = await session.get(path, { ...query, pageToken, pageSize: session.properties['rest-page-size'] });
    if (pageToken === '' && reply.body && emptyOn.includes(reply.status)) return;
    const { [key]: items, 'next-page-token': next } = session.bodyOf(action, reply);
    if (Array.isArray(items)) yield* items;
    if (typeof next !== 'string' || next === '') return;
    pageToken = next;
  }
  throw new DredgeError(`Catalog ${session.http.catalogName} could not ${action}: its pages go round in a circle`);
}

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
    return openIcebergTable({ name, store: await this.store(name), parquet, clock });
  }

  async store(name: string): Promise<MetadataStore> {
    return new RestStore(await this.session(), name, this.options.clock);
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}
