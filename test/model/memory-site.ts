// Where a history takes place: a store, an engine and an Iceberg catalog. These are all in memory, for speed.
import { readFileSync, writeFileSync } from 'node:fs';
import { NotFoundError } from '../../src/base/errors.js';
import { stringifyExactJson } from '../../src/base/json.js';
import { applyChange } from '../../src/formats/iceberg/index.js';
import { once, parquetRecords } from './decoding.js';
import { memoryEngine } from './memory-engine.js';

const encodeRecords = (records) => Buffer.from(stringifyExactJson(records));
const decodeRecords = once((bytes) => (bytes[0] === 0x5b ? JSON.parse(bytes.toString()) : parquetRecords(bytes)));

function memoryStorage(objects, local, clock) {
  const describe = (location) => {
    const { bytes, modifiedAt } = objects.get(location);
    return { location, sizeBytes: bytes.length, modifiedAt };
  };
  const under = (folder) => [...objects.keys()].filter((location) => location.startsWith(`${folder}/`));
  const put = (location, bytes) => void objects.set(location, { bytes: Buffer.from(bytes), modifiedAt: clock.now() });
  const get = (location) => {
    if (!objects.has(location)) throw new NotFoundError(`${location} does not exist`);
    return objects.get(location).bytes;
  };
  return {
    read: async (location, range) =>
      range ? get(location).subarray(range.offset, range.offset + range.length) : get(location),
    stat: async (location) => (objects.has(location) ? describe(location) : undefined),
    async *list(folder) {
      yield* under(folder).map(describe);
    },
    async listFolder(folder) {
      const ends = under(folder).map((location) => [location, location.indexOf('/', folder.length + 1)]);
      return {
        objects: ends.flatMap(([location, end]) => (end < 0 ? describe(location) : [])),
        folders: [...new Set(ends.flatMap(([location, end]) => (end < 0 ? [] : location.slice(0, end))))],
      };
    },
    write: async (location, bytes) => put(location, bytes),
    createIfAbsent: async (location, bytes) => (objects.has(location) ? 'exists' : (put(location, bytes), 'created')),
    honoursCreateIfAbsent: async () => true,
    localPath: (location) => location,
    upload: async (path, location) => put(location, local.get(path)),
    async move(from, to) {
      if (objects.has(to)) return 'exists';
      put(to, get(from));
      objects.delete(from);
      return 'moved';
    },
    delete: async (locations) => (locations.forEach((location) => objects.delete(location)), []),
    now: async () => clock.now(),
  };
}

/** As a REST catalog decides: by the change's requirements, whatever else has happened since its base. */
function meetsRequirements(json, { requirements, updates }) {
  const refsHold = requirements.every(
    ({ ref, 'snapshot-id': id }) => ref === undefined || String(json.refs[ref]?.['snapshot-id'] ?? null) === String(id),
  );
  return (
    refsHold && updates.every(({ snapshot }) => !snapshot || snapshot['sequence-number'] > json['last-sequence-number'])
  );
}

async function memoryCatalog(first, storage, clock, checksRequirements) {
  let current;
  let version = 0;
  function publish(json) {
    current = { json, storage, location: `${json.location}/metadata/v${++version}.metadata.json` };
    return storage.write(current.location, Buffer.from('{}'));
  }
  await publish(first);
  return {
    refusal: undefined,
    load: async () => current,
    prepareChange: async () => {},
    async commit(base, change) {
      const holds = checksRequirements ? meetsRequirements(current.json, change) : base.json === current.json;
      if (!holds) return { kind: 'raced', reason: 'another commit was first' };
      await publish(applyChange(current, change, clock.now()));
      return { kind: 'committed' };
    },
  };
}

export function memorySite(scratchFolder, { clock, random }) {
  const [objects, local] = [new Map(), new Map()];
  const storage = memoryStorage(objects, local, clock);
  function recordsAt(path) {
    const bytes = objects.get(path)?.bytes ?? local.get(path);
    if (!bytes) throw new NotFoundError(`${path} does not exist`);
    return decodeRecords(bytes);
  }
  const keepLocally = (path, records) => local.set(path, encodeRecords(records)).get(path).length;
  const parquet = {
    async *read(path, projection) {
      const records = path.startsWith('/lake/') ? recordsAt(path) : decodeRecords(readFileSync(path));
      const projected = records.map((record) => Object.entries(record).filter(([name]) => projection[name]));
      yield projected.filter((entries) => entries.length > 0).map(Object.fromEntries);
    },
    async write(path, _, batches) {
      const records = [];
      for await (const batch of batches) records.push(...batch);
      writeFileSync(path, encodeRecords(records));
    },
  };
  return {
    location: '/lake/table',
    scratchFolder,
    storage,
    parquet,
    engine: memoryEngine({ recordsAt, keepLocally, rowsPerFile: random.pick([3, 5, 100]) }),
    createCatalog: (json) => memoryCatalog(json, storage, clock, random.chance(0.5)),
    readRecords: async (location) => recordsAt(location),
    writeRecords: (location, records) => storage.write(location, encodeRecords(records)),
  };
}
