import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/**
 * An HTTP proxy that injects faults in front of a real server, until the current test ends. It keeps the Host header,
 * so signed requests stay valid.
 *
 * `intercept(matches, handle, times)` gives the next matching requests to `handle(request, forward)`. A request is
 * `{ method, url: URL, headers, body: Buffer }`. `forward(changes?)` asks the real server, and `handle` returns a reply,
 * `{ status, headers?, body?, cutAt?, stallAt? }`, or undefined to drop the connection. The latest rule wins.
 */
export async function startProxy(target) {
  const rules = [];
  const requests = [];

  const forward = ({ method, url, headers, body }) =>
    new Promise((resolve, reject) => {
      const { expect, 'accept-encoding': encoding, ...sent } = headers;
      const options = { method, path: url.pathname + url.search, headers: sent, agent: false };
      httpRequest(target, options, (reply) => {
        buffer(reply).then(
          (bytes) => resolve({ status: reply.statusCode, headers: reply.headers, body: bytes }),
          reject,
        );
      })
        .on('error', reject)
        .end(body);
    });

  async function serve(incoming, outgoing) {
    const { method, headers } = incoming;
    const request = { method, headers, url: new URL(incoming.url, url), body: await buffer(incoming) };
    requests.push(request);
    const rule = rules.findLast(({ matches, times }) => times > 0 && matches(request));
    if (rule) rule.times--;
    const pass = (changes = {}) => forward({ ...request, ...changes });
    const reply = await (rule ? rule.handle(request, pass) : pass());
    if (!reply) return incoming.socket.destroy();

    const body = Buffer.from(reply.body ?? '');
    const { 'transfer-encoding': encoding, connection, ...replyHeaders } = reply.headers ?? {};
    outgoing.writeHead(reply.status, { ...replyHeaders, ...(method !== 'HEAD' && { 'content-length': body.length }) });
    if (reply.cutAt !== undefined) outgoing.write(body.subarray(0, reply.cutAt), () => incoming.socket.destroy());
    else if (reply.stallAt !== undefined) outgoing.write(body.subarray(0, reply.stallAt));
    else outgoing.end(body);
  }

  const server = createServer((incoming, outgoing) => serve(incoming, outgoing).catch(() => incoming.socket.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  onTestFinished(() => void server.close().closeAllConnections());
  return { url, requests, intercept: (matches, handle, times = 1) => void rules.push({ matches, handle, times }) };
}

export const isMethod = (method) => (request) => request.method === method;

/** The request takes effect, and the client never hears. */
export const loseReply = async (_request, forward) => void (await forward());

export const s3Error = (status, code) => () => ({
  status,
  headers: { 'content-type': 'application/xml' },
  body: `<Error><Code>${code}</Code><Message>injected</Message></Error>`,
});

export const jsonReply = (status, value) => ({
  status,
  headers: { 'content-type': 'application/json' },
  body: JSON.stringify(value),
});

/** Passes the request on, and changes the text of the reply. */
export const editReply = (edit) => async (request, forward) => {
  const reply = await forward();
  return { ...reply, body: edit(reply.body.toString(), request) };
};
