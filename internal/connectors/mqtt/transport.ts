import { connect, isIP, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect as connectTls } from 'node:tls';
import type * as Ws from 'ws';
import { ExpectedError } from '../../core/base/errors.ts';
import { lazyPackage } from '../../core/base/modules.ts';
import type { TlsOptions } from '../../runtime/net/tls.ts';
import type { Address } from '../broker/fields.ts';

const ws = lazyPackage<typeof Ws>('ws');

export interface Transport {
  /** It takes writes at once. */
  readonly stream: Duplex;
  /** What the stream runs over, once that is known. */
  readonly sockets: readonly Socket[];
}

/** Enabling `tls` encrypts it whatever the scheme says. */
export function openTransport({ url, scheme, host, port }: Address, tls: TlsOptions | undefined): Transport {
  const isPlain = tls === undefined && ['tcp', 'mqtt', 'ws'].includes(scheme);
  if (scheme === 'ws' || scheme === 'wss') {
    const target = `${isPlain ? 'ws' : 'wss'}://${url.hostname}:${port}${url.pathname}${url.search}`;
    return overWebSocket(new (ws().WebSocket)(target, 'mqtt', { ...tls, maxPayload: 0 }));
  }
  const socket = isPlain
    ? connect({ host, port })
    : connectTls({ host, port, ...(isIP(host) === 0 && { servername: host }), ...tls });
  return { stream: socket.setNoDelay(true), sockets: [socket] };
}

function overWebSocket(webSocket: Ws.WebSocket): Transport {
  const sockets: Socket[] = [];
  webSocket.on('upgrade', (response) => sockets.push(response.socket));
  webSocket.on(
    'message',
    (_, isBinary) => isBinary || stream.destroy(new ExpectedError('the server sent text, not MQTT')),
  );
  const stream = ws().createWebSocketStream(webSocket);
  return { stream, sockets };
}
