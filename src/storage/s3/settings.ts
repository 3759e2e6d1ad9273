import type { ObjectCannedACL, ServerSideEncryption, StorageClass } from '@aws-sdk/client-s3';
import { RefusalError, UsageError } from '../../base/errors.js';
import { MiB, SECOND } from '../../base/units.js';
import { isEnabled, positiveNumber, type Properties } from '../properties.js';

export interface ClientSettings {
  readonly endpoint: string | undefined;
  readonly region: string | undefined;
  readonly profile: string | undefined;
  readonly forcePathStyle: boolean;
  /** Undefined leaves it to the SDK's usual chain. */
  readonly credentials: { accessKeyId: string; secretAccessKey: string; sessionToken?: string } | undefined;
  readonly connectTimeoutMs: number;
  readonly idleTimeoutMs: number;
}

export interface S3Settings {
  readonly client: ClientSettings;
  readonly retries: number;
  readonly partBytes: number;
  /** Sent with every request that creates an object. */
  readonly newObject: {
    readonly ServerSideEncryption?: ServerSideEncryption;
    readonly SSEKMSKeyId?: string;
    readonly ACL?: ObjectCannedACL;
    readonly StorageClass?: StorageClass;
  };
}

const SMALLEST_PART_BYTES = 5 * MiB;
const ENCRYPTION = new Map<string, ServerSideEncryption | undefined>([
  ['none', undefined],
  ['s3', 'AES256'],
  ['kms', 'aws:kms'],
  ['dsse-kms', 'aws:kms:dsse'],
]);

const firstSet = (...values: (string | undefined)[]): string | undefined => values.find((value) => value);

/** Ignoring one of these would quietly act under another identity than the one that was asked for. */
function refuseUnsupported(properties: Properties): void {
  if (isEnabled(properties['s3.remote-signing-enabled']) || properties['s3.signer']) {
    throw new RefusalError(
      'S3 remote signing is not supported: have the catalog vend credentials, or give Dredge its own',
    );
  }
  const role = ['client.assume-role.arn', 'client.role-arn', 's3.role-arn'].find((key) => properties[key]);
  if (role)
    throw new RefusalError(`${role} is not supported: name the role in an AWS profile, and set s3.profile-name`);
}

function credentialsOf(properties: Properties): ClientSettings['credentials'] {
  for (const prefix of ['s3', 'client']) {
    const accessKeyId = properties[`${prefix}.access-key-id`];
    const secretAccessKey = properties[`${prefix}.secret-access-key`];
    const sessionToken = firstSet(properties[`${prefix}.session-token`]);
    if (accessKeyId && secretAccessKey) return { accessKeyId, secretAccessKey, sessionToken };
    if (accessKeyId || secretAccessKey) {
      throw new UsageError(`${prefix}.access-key-id and ${prefix}.secret-access-key must be set together`);
    }
  }
  return undefined;
}

function clientSettings(properties: Properties): ClientSettings {
  const { env } = process;
  const endpoint = firstSet(properties['s3.endpoint'], env.AWS_ENDPOINT_URL_S3, env.AWS_ENDPOINT_URL);
  if (endpoint !== undefined && !(/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint))) {
    throw new UsageError('The S3 endpoint (s3.endpoint or AWS_ENDPOINT_URL) must be an http:// or https:// URL');
  }
  const pathStyle = properties['s3.path-style-access'];
  return {
    endpoint,
    region: firstSet(properties['s3.region'], properties['client.region'], env.AWS_REGION, env.AWS_DEFAULT_REGION),
    profile: firstSet(properties['s3.profile-name'], properties['client.profile-name']),
    forcePathStyle:
      pathStyle === undefined
        ? endpoint !== undefined && !isEnabled(properties['s3.force-virtual-addressing'])
        : isEnabled(pathStyle),
    credentials: credentialsOf(properties),
    connectTimeoutMs: (positiveNumber(properties, 's3.connect-timeout') ?? 10) * SECOND,
    idleTimeoutMs: (positiveNumber(properties, 's3.request-timeout') ?? 60) * SECOND,
  };
}

function newObjectSettings(properties: Properties): S3Settings['newObject'] {
  const encryption = properties['s3.sse.type']?.toLowerCase() ?? 'none';
  if (!ENCRYPTION.has(encryption)) throw new RefusalError(`s3.sse.type ${encryption} is not supported`);
  return {
    ServerSideEncryption: ENCRYPTION.get(encryption),
    SSEKMSKeyId: encryption.endsWith('kms') ? properties['s3.sse.key'] : undefined,
    ACL: properties['s3.acl'] as ObjectCannedACL | undefined,
    StorageClass: properties['s3.write.storage-class'] as StorageClass | undefined,
  };
}

export function s3Settings(properties: Properties): S3Settings {
  refuseUnsupported(properties);
  const partBytes = positiveNumber(properties, 's3.multipart.part-size-bytes') ?? 16 * MiB;
  return {
    client: clientSettings(properties),
    retries: properties['s3.retry.num-retries'] === '0' ? 0 : (positiveNumber(properties, 's3.retry.num-retries') ?? 6),
    partBytes: Math.max(SMALLEST_PART_BYTES, Math.floor(partBytes)),
    newObject: newObjectSettings(properties),
  };
}
