import type { S3Client } from '@aws-sdk/client-s3';
import { createHash } from 'node:crypto';
import { backoffMs, systemClock } from '../../base/clock.js';
import { DredgeError, NotFoundError, UsageError, hasErrorCode, messageOf } from '../../base/errors.js';
import { SECOND } from '../../base/units.js';
import { parseLocation } from '../location.js';
import type { Properties, PropertySource } from '../properties.js';
import { clientFor } from './client.js';
import { s3Settings, type S3Settings } from './settings.js';

export interface S3Object {
  readonly Bucket: string;
  readonly Key: string;
}

export interface Attempt {
  readonly client: S3Client;
  readonly object: S3Object;
  readonly settings: S3Settings;
  /** An earlier attempt may have taken effect. */
  readonly isRetry: boolean;
}

/** A reply that cannot be right, such as a body cut short. Worth asking again. */
export class BadReplyError extends Error {}

interface SdkError extends Error {
  readonly $metadata?: { readonly httpStatusCode?: number; readonly clockSkewCorrected?: boolean };
}

const NETWORK_CODES = [
  'ECONNRESET',
  'ECONNREFUSED',
  'ECONNABORTED',
  'EPIPE',
  'ETIMEDOUT',
  'EAI_AGAIN',
  'ENETUNREACH',
  'EHOSTUNREACH',
  'ERR_STREAM_PREMATURE_CLOSE',
];
const TRANSIENT_NAMES = [
  'TimeoutError',
  'RequestTimeout',
  'InternalError',
  'SlowDown',
  'ServiceUnavailable',
  'BadDigest',
  'IncompleteBody',
  'XAmzContentSHA256Mismatch',
];
const EXPIRED_NAMES = [
  'ExpiredToken',
  'ExpiredTokenException',
  'TokenRefreshRequired',
  'InvalidToken',
  'InvalidAccessKeyId',
];
/** 409 is a conditional write that met another in flight: nothing is settled, so the same key is tried again. */
const TRANSIENT_STATUSES = [408, 409, 429, 500, 502, 503, 504];

const nameOf = (error: unknown): string => (error instanceof Error ? error.name : '');
const metadataOf = (error: unknown) => (error instanceof Error ? (error as SdkError).$metadata : undefined);

export const statusOf = (error: unknown): number | undefined => metadataOf(error)?.httpStatusCode;

export const isTransientName = (name: string): boolean => TRANSIENT_NAMES.includes(name);

const isTransient = (error: unknown): boolean =>
  error instanceof BadReplyError ||
  hasErrorCode(error, ...NETWORK_CODES) ||
  isTransientName(nameOf(error)) ||
  TRANSIENT_STATUSES.includes(statusOf(error) ?? 0) ||
  statusOf(error) === 200 || // An error inside a 200, or a reply that did not parse.
  metadataOf(error)?.clockSkewCorrected === true;

/** A reply to HEAD has no body to name its error. */
const mayBeExpired = (error: unknown): boolean =>
  EXPIRED_NAMES.includes(nameOf(error)) || [400, 403].includes(statusOf(error) ?? 0);

/** Keeps no `cause`: the SDK's errors carry the signed request and what the store echoed of it. */
function explain(error: unknown, verb: string, location: string, { client }: S3Settings): DredgeError {
  if (error instanceof DredgeError) return error;
  if (nameOf(error) === 'NoSuchKey') return new NotFoundError(`${location} does not exist`);
  const status = statusOf(error);
  const reason =
    nameOf(error) === 'CredentialsProviderError'
      ? 'no AWS credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE, or s3.access-key-id and s3.secret-access-key'
      : `${status === undefined ? '' : `HTTP ${status} ${nameOf(error)}: `}${messageOf(error) || nameOf(error)}`;
  const secrets = Object.values(client.credentials ?? {}).filter((secret) => secret && secret.length >= 8);
  const shown = secrets.reduce((text, secret) => text.replaceAll(secret, '***'), reason);
  return new DredgeError(`Cannot ${verb} ${location}: ${shown}`);
}

export function objectAt(location: string): S3Object {
  const parsed = parseLocation(location);
  if (parsed.kind === 'local' || parsed.authority === '') throw new UsageError(`${location} names no bucket`);
  if (parsed.authority.includes(':'))
    throw new UsageError('An S3 URL names a bucket, with no keys or port before the path');
  return { Bucket: parsed.authority, Key: parsed.key };
}

export const md5 = (bytes: Uint8Array | string): string => createHash('md5').update(bytes).digest('base64');

export const pauseBeforeRetry = (attempt: number): Promise<void> =>
  systemClock.sleep(backoffMs(attempt, 200, 10 * SECOND));

/** Sends requests under the credentials that hold for a location at that moment, and retries what may pass. */
export class Requests {
  private readonly parsed = new WeakMap<Properties, S3Settings>();

  constructor(private readonly source: PropertySource) {}

  async settings(location: string): Promise<S3Settings> {
    return this.settingsOf(await this.source(location));
  }

  /** `work` covers the whole exchange, body included, and must be safe to repeat. */
  async send<T>(verb: string, location: string, work: (attempt: Attempt) => Promise<T>): Promise<T> {
    const object = objectAt(location);
    let renewed = false;
    for (let attempt = 0; ; attempt++) {
      const properties = await this.source(location);
      const settings = this.settingsOf(properties);
      try {
        return await work({ client: clientFor(settings.client), object, settings, isRetry: attempt > 0 });
      } catch (error) {
        if (isTransient(error) && attempt < settings.retries) await pauseBeforeRetry(attempt);
        else if (!renewed && mayBeExpired(error) && (await this.source(location, properties)) !== properties)
          renewed = true;
        else throw explain(error, verb, location, settings);
      }
    }
  }

  private settingsOf(properties: Properties): S3Settings {
    let settings = this.parsed.get(properties);
    if (!settings) this.parsed.set(properties, (settings = s3Settings(properties)));
    return settings;
  }
}
