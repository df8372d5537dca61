import { connect, isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect as connectTls } from 'node:tls';
import type * as Ws from 'ws';
import { lazyPackage } from '../../core/base/modules.ts';
import type { TlsOptions } from '../../runtime/net/tls.ts';
import type { Address } from '../broker/fields.ts';

const ws = lazyPackage<typeof Ws>('ws');

/** A stream to the broker, which takes writes at once. Enabling `tls` encrypts it whatever the scheme says. */
export function openTransport({ url, scheme, host, port }: Address, tls: TlsOptions | undefined): Duplex {
  const isPlain = tls === undefined && ['tcp', 'mqtt', 'ws'].includes(scheme);
  if (scheme === 'ws' || scheme === 'wss') {
    const target = `${isPlain ? 'ws' : 'wss'}://${url.hostname}:${port}${url.pathname}${url.search}`;
    return ws().createWebSocketStream(new (ws().WebSocket)(target, 'mqtt', { ...tls, maxPayload: 0 }));
  }
  const socket = isPlain
    ? connect({ host, port })
    : connectTls({ host, port, ...(isIP(host) === 0 && { servername: host }), ...tls });
  return socket.setNoDelay(true);
}
