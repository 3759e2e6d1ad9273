import {
  GetBucketVersioningCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
} from '@aws-sdk/client-s3';
import { open } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { mapConcurrently } from '../../base/concurrency.js';
import { DamagedError, DredgeError } from '../../base/errors.js';
import { MiB } from '../../base/units.js';
import type { ByteRange, FolderListing, StoredObject } from '../storage.js';
import { BadReplyError, objectAt, statusOf, type Requests } from './requests.js';

const DOWNLOAD_PART_BYTES = 8 * MiB;
const PARALLEL_DOWNLOAD_PARTS = 6;

interface Piece {
  readonly bytes: Buffer;
  /** Undefined where the range began past the end. */
  readonly totalBytes: number | undefined;
  readonly etag: string | undefined;
}

export interface Head extends StoredObject {
  readonly etag: string | undefined;
}

export const splitRange = (from: number, to: number, partBytes: number): ByteRange[] =>
  Array.from({ length: Math.ceil((to - from) / partBytes) }, (_, index) => {
    const offset = from + index * partBytes;
    return { offset, length: Math.min(partBytes, to - offset) };
  });

export const rangeHeader = ({ offset, length }: ByteRange): string => `bytes=${offset}-${offset + length - 1}`;

async function readBody(body: Readable, expectedBytes: number | undefined, idleTimeoutMs: number): Promise<Buffer> {
  const stalled = setTimeout(() => body.destroy(new BadReplyError('the reply stalled')), idleTimeoutMs);
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of body) {
      chunks.push(chunk as Buffer);
      stalled.refresh();
    }
  } finally {
    clearTimeout(stalled);
  }
  const bytes = Buffer.concat(chunks);
  if (bytes.length !== (expectedBytes ?? bytes.length)) throw new BadReplyError('the reply was cut short');
  return bytes;
}

/** The whole object, or as much of the range as it holds. */
export function get(requests: Requests, location: string, range?: ByteRange): Promise<Piece> {
  return requests.send('read', location, async ({ client, object, settings }) => {
    try {
      const reply = await client.send(new GetObjectCommand({ ...object, Range: range && rangeHeader(range) }));
      const bytes = await readBody(reply.Body as Readable, reply.ContentLength, settings.client.idleTimeoutMs);
      if (!range) return { bytes, totalBytes: bytes.length, etag: reply.ETag };
      const [, start, total] = /^bytes (\d+)-\d+\/(\d+)$/.exec(reply.ContentRange ?? '') ?? [];
      if (reply.$metadata.httpStatusCode === 200 && start === undefined) {
        // A store may ignore the range, and send everything.
        const wanted = bytes.subarray(range.offset, range.offset + range.length);
        return { bytes: wanted, totalBytes: bytes.length, etag: reply.ETag };
      }
      if (Number(start) !== range.offset || bytes.length !== Math.min(range.length, Number(total) - range.offset)) {
        throw new BadReplyError('the reply holds another range than was asked for');
      }
      return { bytes, totalBytes: Number(total), etag: reply.ETag };
    } catch (error) {
      if (statusOf(error) === 416) return { bytes: Buffer.alloc(0), totalBytes: undefined, etag: undefined };
      throw error;
    }
  });
}

/** Undefined for a missing bucket too: a reply to HEAD cannot tell the two apart. */
export function head(requests: Requests, location: string): Promise<Head | undefined> {
  return requests.send('inspect', location, async ({ client, object }) => {
    try {
      const { ContentLength, LastModified, ETag } = await client.send(new HeadObjectCommand(object));
      if (ContentLength === undefined) throw new BadReplyError('the reply gives no size');
      return { location, sizeBytes: ContentLength, modifiedAt: LastModified?.getTime(), etag: ETag };
    } catch (error) {
      if (statusOf(error) === 404) return undefined;
      throw error;
    }
  });
}

export async function readRange(requests: Requests, location: string, range: ByteRange): Promise<Buffer> {
  const { offset, length } = range;
  if (offset >= 0 && length > 0) {
    const { bytes } = await get(requests, location, range);
    if (bytes.length === length) return bytes;
  } else if (offset >= 0 && length === 0) {
    const { totalBytes = 0 } = await get(requests, location, { offset: 0, length: 1 });
    if (offset <= totalBytes) return Buffer.alloc(0);
  }
  throw new DamagedError(`${location} does not hold ${length} bytes at offset ${offset}`);
}

/** The first part tells the true size, so a small file costs one request and a wrong hint costs nothing. */
export async function download(requests: Requests, location: string, localPath: string): Promise<void> {
  const first = await get(requests, location, { offset: 0, length: DOWNLOAD_PART_BYTES });
  const file = await open(localPath, 'w');
  const store = async (bytes: Buffer, offset: number): Promise<void> => {
    for (let done = 0; done < bytes.length;) {
      done += (await file.write(bytes, done, bytes.length - done, offset + done)).bytesWritten;
    }
  };
  try {
    await store(first.bytes, 0);
    const rest = splitRange(first.bytes.length, first.totalBytes ?? 0, DOWNLOAD_PART_BYTES);
    await mapConcurrently(rest, PARALLEL_DOWNLOAD_PARTS, async (range) => {
      const { bytes, etag, totalBytes } = await get(requests, location, range);
      if (etag !== first.etag || totalBytes !== first.totalBytes) {
        throw new DredgeError(`${location} was replaced while it was being read`);
      }
      await store(bytes, range.offset);
    });
  } finally {
    await file.close();
  }
}

/** Pages may be short or empty; only the store's word that there is no more ends the listing. */
export async function* listPages(requests: Requests, folder: string, Delimiter?: '/'): AsyncGenerator<FolderListing> {
  const base = `${folder.replace(/\/+$/, '')}/`;
  const { Bucket, Key: Prefix } = objectAt(base);
  const locationOf = (key: string) => base + key.slice(Prefix.length);
  let token: string | undefined;
  do {
    const page = await requests.send('list', base, async ({ client }) => {
      const reply = await client.send(
        new ListObjectsV2Command({ Bucket, Prefix, Delimiter, ContinuationToken: token }),
      );
      const continues = Boolean(reply.NextContinuationToken) && reply.NextContinuationToken !== token;
      if (reply.IsTruncated !== false && !continues) throw new BadReplyError('the listing broke off before its end');
      return reply;
    });
    token = page.IsTruncated === false ? undefined : page.NextContinuationToken;
    yield {
      // A key that ends in a slash is Hadoop's or a console's mark for a folder.
      objects: (page.Contents ?? []).flatMap(({ Key, Size = 0, LastModified }) =>
        Key === undefined || Key.endsWith('/')
          ? []
          : [{ location: locationOf(Key), sizeBytes: Size, modifiedAt: LastModified?.getTime() }],
      ),
      folders: (page.CommonPrefixes ?? [])
        .map((common) => locationOf(common.Prefix ?? '').slice(0, -1))
        .filter((location) => location.length > base.length),
    };
  } while (token !== undefined);
}

/** Credentials are often good for a table's objects only, and some stores lack the call. */
const MAY_NOT_ASK = [400, 403, 405, 501];

/** A bucket whose versioning is suspended still holds the versions from before. */
export function keepsVersions(requests: Requests, folder: string): Promise<boolean> {
  return requests.send('read the versioning of', folder, async ({ client, object }) => {
    try {
      return Boolean((await client.send(new GetBucketVersioningCommand({ Bucket: object.Bucket }))).Status);
    } catch (error) {
      if (MAY_NOT_ASK.includes(statusOf(error) ?? 0)) return false;
      throw error;
    }
  });
}

export function storeTime(requests: Requests, folder: string): Promise<number> {
  return requests.send('read the clock of', `${folder.replace(/\/+$/, '')}/`, async ({ client, object }) => {
    const command = new ListObjectsV2Command({ Bucket: object.Bucket, Prefix: object.Key, MaxKeys: 1 });
    let time = NaN;
    command.middlewareStack.add(
      (next) => async (args) => {
        const result = await next(args);
        time = Date.parse((result.response as { headers: Record<string, string> }).headers.date ?? '');
        return result;
      },
      { step: 'deserialize' },
    );
    await client.send(command);
    if (Number.isNaN(time)) throw new BadReplyError('the reply has no Date header');
    return time;
  });
}
