import { S3Client } from '@aws-sdk/client-s3';
import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import type { ClientSettings } from './settings.js';

const FALLBACK_REGION = 'us-east-1';
const CLIENTS_KEPT = 64;

// Shared by all clients, so that a client per table's credentials needs no closing. Idle sockets hold no process open.
const sockets = { keepAlive: true, maxSockets: 256 };
const httpAgent = new HttpAgent(sockets);
const httpsAgent = new HttpsAgent(sockets);

const clients = new Map<string, S3Client>();

function createClient({ connectTimeoutMs, idleTimeoutMs, ...settings }: ClientSettings): S3Client {
  const regionOfProfile = () =>
    new S3Client({ profile: settings.profile }).config.region().catch(() => FALLBACK_REGION);
  let profileRegion: Promise<string> | undefined;
  return new S3Client({
    ...settings,
    // The SDK marks the object that it is given.
    credentials: settings.credentials && { ...settings.credentials },
    region: settings.region ?? (settings.endpoint ? FALLBACK_REGION : () => (profileRegion ??= regionOfProfile())),
    followRegionRedirects: settings.endpoint === undefined,
    // Retries are ours: the SDK's end when the headers arrive, and know nothing of conditional writes.
    maxAttempts: 1,
    // Content-MD5 is sent instead, which every S3-compatible store understands.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: { httpAgent, httpsAgent, connectionTimeout: connectTimeoutMs, socketTimeout: idleTimeoutMs },
  });
}

/** Equal settings share a client, and with it the credentials that it has looked up. */
export function clientFor(settings: ClientSettings): S3Client {
  // The SDK warns on older Node versions that this project pins it for, which a user can do nothing about.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const key = JSON.stringify(settings);
  const client = clients.get(key) ?? createClient(settings);
  clients.delete(key);
  clients.set(key, client);
  const [leastRecent] = clients.keys();
  if (clients.size > CLIENTS_KEPT && leastRecent !== undefined) clients.delete(leastRecent);
  return client;
}
