import { existsSync } from 'node:fs';
import { dirname, isAbsolute } from 'node:path';
import { z } from 'zod';
import { UsageError } from '../base/errors.js';
import { WRITERS, type CatalogConfig } from '../table/catalog.js';
import { absoluteLocation } from './addresses.js';
import { check, field, keys, listOf, NOT_KEYS } from './check.js';
import { DEFAULT_STATE, type Config } from './config.js';
import { ConfigError } from './problems.js';
import { editDistance, kebabCase } from './spelling.js';
import { count, formatVersion, oneOf, size, text, textKind, type ValueKind } from './values.js';
import { readYamlFile, type KeepsSpelling } from './yaml-file.js';

/** A URL may hold a password, so the message leaves it out. */
const matching = (expected: string, pattern: RegExp): ValueKind<string> =>
  textKind(expected, {}, (input) => {
    if (!pattern.test(input)) throw new UsageError(`expected ${expected}`);
    return input;
  });

const queueUrl = matching('a redis:// or rediss:// URL; leave it out for the embedded queue', /^rediss?:\/\//);
const stateLocation = matching('a folder or a postgresql:// URL', /^(postgres(ql)?:\/\/|(?!.*:\/\/))/);

/** Nested keys are joined with dots, as PyIceberg does with `s3: { endpoint: … }`. */
function flatten(value: unknown, path: string[], context: z.RefinementCtx): [string, string][] {
  if (typeof value === 'string') return [[path.join('.'), value]];
  if (value instanceof Object && !Array.isArray(value)) {
    return Object.entries(value).flatMap(([key, inner]) => flatten(inner, [...path, key], context));
  }
  context.addIssue({ code: 'custom', path, message: `expected text, found ${value === null ? 'nothing' : 'a list'}` });
  return [];
}

const properties = z
  .record(z.string(), z.unknown(), NOT_KEYS)
  .transform((values, context) => Object.fromEntries(flatten(values, [], context)));

const CORE_PROPERTIES = ['type', 'writers', 'uri', 'warehouse', 'credential', 'token', 'prefix', 'scope'];

/** Any other property may mean something to a catalog, so only a near miss of a core one is called a mistake. */
function checkCatalogKeys(catalog: Record<string, unknown>, context: z.RefinementCtx): void {
  const needed = catalog.type === 'path' ? 'warehouse' : 'uri';
  let explained = typeof catalog.type !== 'string' || Boolean(catalog[needed]);
  for (const key of Object.keys(catalog).filter((name) => !CORE_PROPERTIES.includes(name))) {
    const meant = CORE_PROPERTIES.find((core) => editDistance(key, core) <= (core.length > 6 ? 2 : 1));
    if (meant) context.addIssue({ code: 'custom', path: [key], message: `unknown key: did you mean "${meant}"?` });
    explained ||= meant === needed;
  }
  if (explained) return;
  context.addIssue({ code: 'custom', path: [needed], message: `is required for type ${String(catalog.type)}` });
}

const catalogSchema = z
  .looseObject({ type: field(oneOf(['rest', 'sql', 'path'])), writers: field(oneOf(WRITERS)).optional() }, NOT_KEYS)
  .superRefine(checkCatalogKeys, { when: ({ value }) => value instanceof Object })
  .transform(({ type, writers, ...rest }, context): CatalogConfig => {
    return { type, writers, properties: Object.fromEntries(flatten(rest, [], context)) };
  });

const catalogsSchema = z.record(z.string().regex(/^[^./\\*]+$/), catalogSchema, {
  error: ({ code }) => (code === 'invalid_key' ? "a catalog's name cannot hold a dot, a slash or a star" : NOT_KEYS),
});

const configSchema = keys({
  version: field(formatVersion).optional(),
  catalogs: catalogsSchema.nullish(),
  policies: listOf(text).optional(),
  queue: field(queueUrl).nullish(),
  state: field(stateLocation).nullish(),
  storage: properties.nullish(),
  writers: field(oneOf(WRITERS)).nullish(),
  worker: keys({
    memory: field(size).optional(),
    threads: field(count).optional(),
    scratch: field(text).optional(),
    concurrency: field(count).optional(),
  }).nullish(),
});

const keepsSpelling: KeepsSpelling = ([top, ...below], key) =>
  top === 'storage' || (top === 'catalogs' && !(below.length === 1 && CORE_PROPERTIES.includes(kebabCase(key))));

/** After `sqlite:///` comes the path, so an absolute one makes four slashes. */
function absoluteSqliteUri(uri: string, folder: string): string {
  const [, scheme, path, query] = /^(sqlite(?:\+\w+)?:\/\/\/|jdbc:sqlite:(?:file:)?)([^?]+)(.*)$/is.exec(uri) ?? [];
  if (path === undefined || isAbsolute(path) || path === ':memory:') return uri;
  return `${scheme}${absoluteLocation(path, folder)}${query}`;
}

function withAbsolutePaths(catalog: CatalogConfig, folder: string): CatalogConfig {
  if (catalog.type === 'rest') return catalog; // Its warehouse is a name that the server knows.
  const resolved = { ...catalog.properties };
  if (resolved.uri) resolved.uri = absoluteSqliteUri(resolved.uri, folder);
  if (resolved.warehouse) resolved.warehouse = absoluteLocation(resolved.warehouse, folder);
  return { ...catalog, properties: resolved };
}

export async function readConfigFile(file: string): Promise<Config> {
  const [document, second] = await readYamlFile(file, keepsSpelling);
  if (second) throw new ConfigError([{ file, line: second.lineOf([]), message: 'a config file holds one document' }]);
  const stated = document ? check(document, configSchema) : {};
  const folder = dirname(file);
  const absolute = (location: string): string => absoluteLocation(location, folder);
  const { memory, threads, scratch, concurrency } = stated.worker ?? {};
  return {
    file,
    catalogs: Object.fromEntries(
      Object.entries(stated.catalogs ?? {}).map(([name, catalog]) => [name, withAbsolutePaths(catalog, folder)]),
    ),
    policies: stated.policies?.map(absolute) ?? [absolute('policies')].filter((path) => existsSync(path)),
    queue: stated.queue ?? undefined,
    state: absolute(stated.state ?? DEFAULT_STATE),
    storage: stated.storage ?? {},
    writers: stated.writers ?? undefined,
    worker: { memoryBytes: memory, threads, scratchFolder: scratch && absolute(scratch), concurrency },
  };
}
