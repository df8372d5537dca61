/** What the `websocket` input and output share: their fields, and making a connection. */
import { once } from 'node:events';
import { request as plainRequest, type IncomingMessage } from 'node:http';
import { isIP, type Socket } from 'node:net';
import { connect as secureConnect } from 'node:tls';
import type * as Ws from 'ws';
import { z } from 'zod';
import { ExpectedError } from '../../core/base/errors.ts';
import { lazyPackage } from '../../core/base/modules.ts';
import { Message } from '../../core/message/message.ts';
import { bareHost, portOf } from '../../runtime/net/address.ts';
import { KEEP_ALIVE_MS } from '../../runtime/net/dial.ts';
import { addHeaders, headerTemplates } from '../../runtime/net/headers.ts';
import { tlsField, tlsOptions, type TlsOptions } from '../../runtime/net/tls.ts';
import { configuredUrl, percentDecode } from '../../runtime/net/url-template.ts';
import { basicHeader, signer, signingFields } from './auth/signing.ts';
import { proxyUrl } from './client-fields.ts';
import { proxyChooser } from './proxy.ts';

export const ws = lazyPackage<typeof Ws>('ws');

const HANDSHAKE_MS = 45_000;
const GOODBYE_MS = 2000;

export const webSocketFields = {
  url: z.string().describe('The server to connect to, starting with `ws://` or `wss://`.'),
  headers: headerTemplates.prefault({}).describe('Headers of the handshake.'),
  proxy_url: proxyUrl,
  tls: tlsField,
  ...signingFields,
};

export type WebSocketSettings = z.output<z.ZodObject<typeof webSocketFields>>;

/** `prepare` adds listeners before anything can arrive. */
export async function openWebSocket(
  settings: WebSocketSettings,
  maxPayload: number,
  signal: AbortSignal,
  prepare: (socket: Ws.WebSocket) => void,
): Promise<Ws.WebSocket> {
  const url = new URL(configuredUrl(settings.url, ['ws', 'wss']).href.replace('ws', 'http'));
  const { 'Sec-Websocket-Protocol': protocols, ...headers } = addHeaders({}, settings.headers, [Message.of('')], 0);
  const credentials = signer(settings)({ method: 'GET', url, headers, body: undefined });
  const tls = tlsOptions(settings.tls);
  const proxy = proxyChooser(settings.proxy_url)(url);
  let tunnel = proxy && (await openTunnel(proxy, url, signal));
  if (tunnel && url.protocol === 'https:') tunnel = await secured(tunnel, bareHost(url.hostname), tls, signal);

  const socket = new (ws().WebSocket)(settings.url, protocols?.split(',').map((name) => name.trim()) ?? [], {
    ...tls,
    headers: { ...headers, ...(credentials && { Authorization: credentials }) },
    ...(tunnel && { createConnection: () => tunnel }),
    handshakeTimeout: HANDSHAKE_MS,
    perMessageDeflate: false,
    maxPayload,
  });
  socket.on('upgrade', (response) => {
    response.socket.setKeepAlive(true, KEEP_ALIVE_MS);
    // A server may pick no protocol, which ws takes for a failure and Bento does not.
    if (protocols) response.headers['sec-websocket-protocol'] ??= protocols.split(',')[0]!.trim();
  });
  // After an error it closes, and that is what its user acts on.
  prepare(socket.on('error', () => {}));
  try {
    await once(socket, 'open', { signal });
    return socket;
  } catch (error) {
    socket.terminate();
    throw error;
  }
}

export async function closeWebSocket(socket: Ws.WebSocket | undefined): Promise<void> {
  if (socket === undefined || socket.readyState === socket.CLOSED) return;
  socket.close(1000);
  socket.resume();
  await once(socket, 'close', { signal: AbortSignal.timeout(GOODBYE_MS) }).catch(() => socket.terminate());
}

/** The handshake must be over first, since Node's HTTP client drops a socket that has bytes waiting. */
async function secured(
  tunnel: Socket,
  host: string,
  tls: TlsOptions | undefined,
  signal: AbortSignal,
): Promise<Socket> {
  const socket = secureConnect({ ...tls, socket: tunnel, host, ...(!isIP(host) && { servername: host }) });
  socket.setTimeout(HANDSHAKE_MS, () => socket.destroy(new ExpectedError('the TLS handshake timed out')));
  try {
    await once(socket, 'secureConnect', { signal });
    return socket.setTimeout(0);
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

async function openTunnel(proxy: URL, target: URL, signal: AbortSignal): Promise<Socket> {
  if (!proxy.protocol.startsWith('http'))
    throw new ExpectedError('a WebSocket needs an HTTP proxy; set proxy_url, or list the host in NO_PROXY');
  const request = proxy.protocol === 'https:' ? (await import('node:https')).request : plainRequest;
  const path = `${target.hostname}:${portOf(target)}`;
  const credentials = proxy.username && basicHeader(percentDecode(proxy.username), percentDecode(proxy.password));
  const headers = { Host: path, ...(credentials && { 'Proxy-Authorization': credentials }) };
  const asking = request(proxy.origin, {
    method: 'CONNECT',
    path,
    headers,
    signal,
    timeout: HANDSHAKE_MS,
    agent: false,
  });
  asking.on('timeout', () => asking.destroy(new ExpectedError('the proxy did not answer'))).end();
  const [{ statusCode }, socket] = (await once(asking, 'connect')) as [IncomingMessage, Socket];
  if (statusCode === 200) return socket.setTimeout(0);
  socket.destroy();
  throw new ExpectedError(`the proxy answered ${statusCode}`);
}
