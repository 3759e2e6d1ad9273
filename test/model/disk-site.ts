// As `memorySite`, with nothing of the test's own: the local disk, DuckDB, and an Iceberg file-system table.
import { mkdirSync, readFileSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { collect } from '../../src/base/concurrency.js';
import { fileSystemStore } from '../../src/catalogs/iceberg/file-system-store.js';
import { encodeMetadataFile } from '../../src/formats/iceberg/index.js';
import { openStorage } from '../../src/storage/index.js';
import { leaf, writeParquet } from '../engines/parquet.js';
import { patched } from '../support/lake.js';

const COLUMNS = ['id', 'part', 'stamp', '_row_id', '_last_updated_sequence_number', 'file_path', 'pos'];
const EVERYTHING = Object.fromEntries([...COLUMNS, 'add'].map((name) => [name, true]));

export function diskSite(folder, { engine, parquet }, { clock }) {
  const location = join(folder, 'table');
  // Files age by the history's clock.
  const date = (path) => utimesSync(path, clock.now() / 1000, clock.now() / 1000);
  const storage = patched(openStorage(), (disk) => ({
    write: (path, bytes) => disk.write(path, bytes).then(() => date(path)),
    upload: (from, path) => disk.upload(from, path).then(() => date(path)),
    async createIfAbsent(path, bytes) {
      const outcome = await disk.createIfAbsent(path, bytes);
      if (outcome === 'created') date(path);
      return outcome;
    },
    now: async () => clock.now(),
  }));
  const decoded = new Map();
  return {
    location,
    scratchFolder: join(folder, 'scratch'),
    storage,
    parquet,
    engine,
    async createCatalog(json) {
      await storage.write(`${location}/metadata/v1.metadata.json`, encodeMetadataFile(json).bytes);
      return fileSystemStore({ location, storage, clock });
    },
    async readRecords(path) {
      const content = readFileSync(path, 'latin1');
      if (!decoded.has(content)) decoded.set(content, (await collect(parquet.read(path, EVERYTHING))).flat());
      return decoded.get(content);
    },
    async writeRecords(path, records) {
      const columns = Object.keys(records[0]).map((name) => leaf(name, 'int32'));
      mkdirSync(dirname(path), { recursive: true });
      writeParquet(path, columns, records);
      date(path);
    },
  };
}
