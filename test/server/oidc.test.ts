import { generateKeyPairSync } from 'node:crypto';
import Provider from 'oidc-provider';
import { expect, test } from 'vitest';
import { bareApi, listen } from './bare.js';
import { send } from './client.js';

const SECRET = 'client-secret-0123456789';
const GROUPS = { ada: ['platform'], vic: ['analysts'], eve: ['sales'] };
const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });

/** Dredge and a real provider, each on a port of its own. */
async function startBoth(settings = {}, providerSettings = {}, tokens = undefined) {
  const { server, url: issuer } = await listen();
  const oidc = { issuer, 'client-id': 'dredge', 'client-secret': SECRET, admins: ['platform'], viewers: ['analysts'] };
  const api = await bareApi({ tokens, oidc: { ...oidc, ...settings } });
  const provider = new Provider(issuer, {
    clients: [{ client_id: 'dredge', client_secret: SECRET, redirect_uris: [`${api.url}/api/v1/oidc/callback`] }],
    jwks: { keys: [key] },
    cookies: { keys: ['cookie-key'] },
    ttl: { Interaction: 600, Session: 600, Grant: 600, AccessToken: 600, IdToken: 600 },
    claims: { email: ['email', 'email_verified'], profile: ['groups'] },
    findAccount: (_context, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, email_verified: sub !== 'eve', groups: GROUPS[sub] }),
    }),
    ...providerSettings,
  });
  server.on('request', provider.callback());
  return { api, server };
}

/** Keeps cookies, follows redirects and fills in the provider's forms. */
function browserOf(api) {
  const jar = new Map();
  const cookie = () => [...jar].map((pair) => pair.join('=')).join('; ');
  async function visit(url, form) {
    const headers = { cookie: cookie(), 'content-type': 'application/x-www-form-urlencoded' };
    const answer = await send(url, {
      method: form ? 'POST' : 'GET',
      body: form && String(new URLSearchParams(form)),
      headers,
    });
    for (const line of answer.headers['set-cookie'] ?? []) jar.set(.../^([^=]*)=([^;]*)/.exec(line).slice(1));
    return { ...answer, next: answer.headers.location && new URL(answer.headers.location, url).href };
  }
  /** Returns the address by which the provider sends the browser back. */
  async function authorize(login, returnTo = '/runs?status=running') {
    let url = `${api.url}/api/v1/oidc/start?${new URLSearchParams({ returnTo })}`;
    while (!url.startsWith(`${api.url}/api/v1/oidc/callback`)) {
      const { next, body } = await visit(url);
      url =
        next ?? (await visit(url, { prompt: /name="prompt" value="(\w+)"/.exec(body)[1], login, password: 'x' })).next;
    }
    return url;
  }
  const land = async (callback) => (await visit(callback)).headers.location;
  const session = () => ({ token: '', headers: { cookie: cookie() } });
  return {
    authorize,
    land,
    session,
    signIn: async (...args) => land(await authorize(...args)),
    user: async () => (await api.ok('getSession', session())).user,
  };
}

test.each([
  ['the user info', {}],
  ['the ID token', { conformIdTokenClaims: false, features: { userinfo: { enabled: false } } }],
])('groups in %s give a role, or none', async (_where, providerSettings) => {
  const { api } = await startBoth({}, providerSettings);
  const [ada, vic, eve] = [browserOf(api), browserOf(api), browserOf(api)];
  expect(await ada.signIn('ada')).toBe('/runs?status=running');
  expect(await ada.user()).toEqual({ name: 'ada@example.com', role: 'admin' });
  await vic.signIn('vic');
  await api.ok('getLake', vic.session());
  expect((await api.call('pause', vic.session())).status).toBe(403);
  expect(await eve.signIn('eve')).toMatch(/^\/\?signInError=.*no\+role/);
  expect((await api.call('getLake', eve.session())).status).toBe(401);
  expect(api.actions.map(({ by }) => by)).toEqual(['ada@example.com', 'vic@example.com']);
});

test('an email address gives a role only if the provider has verified it', async () => {
  const { api } = await startBoth({ 'roles-claim': 'email', admins: ['ada@example.com', 'eve@example.com'] });
  const [ada, eve] = [browserOf(api), browserOf(api)];
  await ada.signIn('ada');
  await eve.signIn('eve');
  expect([(await ada.user()).role, await eve.user()]).toEqual(['admin', undefined]);
});

test('a code signs in only the browser that asked for it, and leads to no other site', async () => {
  const { api } = await startBoth();
  const [ada, other] = [browserOf(api), browserOf(api)];
  const callback = await ada.authorize('ada', '//other.example/');
  expect(await other.land(callback)).toContain('signInError');
  await other.authorize('vic');
  expect(await other.land(callback)).toContain('signInError');
  expect(await other.user()).toBeUndefined();
  expect(await ada.land(callback)).toBe('/');
  expect((await ada.user()).role).toBe('admin');
});

test('a wrong client secret, or a provider that is down, ends on the sign-in page with the reason in the log', async () => {
  const { api } = await startBoth({ 'client-secret': 'another-secret-0123456789' });
  expect(await browserOf(api).signIn('ada')).toContain('signInError');
  expect(api.log.join()).toContain('invalid_client');
  expect(api.log.join()).not.toContain('another-secret');

  const down = await startBoth();
  down.server.removeAllListeners('request').on('request', (request) => request.destroy());
  expect((await down.api.call('startOidc', { token: '' })).headers.location).toContain('signInError');
});

test("a provider's user cannot pass for the holder of a token in the audit log", async () => {
  const { api } = await startBoth({}, {}, [
    { name: 'vic@example.com', role: 'admin', token: 'token-0123456789abcdef' },
  ]);
  await browserOf(api).signIn('vic');
  expect(api.actions.map(({ by }) => by)).toEqual(['vic@example.com (OIDC)']);
});
