/** A table's files as they lie on disk or in S3, seen with neither Dredge nor a peer in between. */
import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { DeleteObjectCommand, GetObjectCommand, paginateListObjectsV2, PutObjectCommand } from '@aws-sdk/client-s3';
import { s3, s3Client } from '../peers/index.js';

const onDisk = (folder) => ({
  async list() {
    const entries = await readdir(folder, { recursive: true, withFileTypes: true });
    const files = entries.filter((entry) => entry.isFile());
    return files.map(({ parentPath, name }) => relative(folder, join(parentPath, name))).sort();
  },
  read: (path) => readFile(join(folder, path)),
  async write(path, body) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), body);
    await rm(join(folder, path.replace(/[^/]+$/, '.$&.crc')), { force: true }); // Hadoop's checksum of the old bytes.
  },
  remove: (path) => rm(join(folder, path)),
});

const client = s3Client(s3);

function onS3(url) {
  const Prefix = `${url.slice(`s3://${s3.bucket}/`.length)}/`;
  const object = (path) => ({ Bucket: s3.bucket, Key: Prefix + path });
  return {
    async list() {
      const keys = [];
      for await (const page of paginateListObjectsV2({ client }, { Bucket: s3.bucket, Prefix })) {
        keys.push(...(page.Contents ?? []).map(({ Key }) => Key));
      }
      return keys.filter((key) => !key.endsWith('/')).map((key) => key.slice(Prefix.length));
    },
    async read(path) {
      const { Body } = await client.send(new GetObjectCommand(object(path)));
      return Buffer.from(await Body.transformToByteArray());
    },
    write: (path, Body) => client.send(new PutObjectCommand({ ...object(path), Body })),
    remove: (path) => client.send(new DeleteObjectCommand(object(path))),
  };
}

export const commitPath = (version) => `_delta_log/${String(version).padStart(20, '0')}.json`;

export function stored(url) {
  const files = url.startsWith('s3://') ? onS3(url) : onDisk(url);
  const versions = async () =>
    (await files.list()).flatMap((path) => /^_delta_log\/(\d+)\.json$/.exec(path)?.slice(1).map(Number) ?? []);
  const version = async () => Math.max(...(await versions()));
  const hashOf = async (path) =>
    createHash('sha256')
      .update(await files.read(path))
      .digest('hex');
  return {
    ...files,
    /** Those whose commit file is still in the log. */
    versions,
    version,
    async actions(of) {
      const lines = (await files.read(commitPath(of))).toString().trim().split('\n');
      return lines.map((line) => JSON.parse(line));
    },
    /** Without Hadoop's checksum files, which no object store holds. */
    async copyFrom(source) {
      const paths = (await source.list()).filter((path) => !/(^|\/)\.[^/]*\.crc$/.test(path));
      for (const path of paths) await files.write(path, await source.read(path));
    },
    /** For actions that no peer offers a way to write. */
    async commit(...actions) {
      await files.write(commitPath((await version()) + 1), actions.map((action) => JSON.stringify(action)).join('\n'));
    },
    /** Data files and deletion vectors, whether any version needs them or not. */
    dataFiles: async () => (await files.list()).filter((path) => /^[^_].*\.(parquet|bin)$/s.test(path)),
    hashes: async () =>
      Object.fromEntries(await Promise.all((await files.list()).map(async (path) => [path, await hashOf(path)]))),
  };
}
