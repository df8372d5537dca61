import { createSocket, type Socket as UdpSocket } from 'node:dgram';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { abortable } from '../../core/base/clock.ts';
import type { Endpoint } from './address.ts';
import { Patience, SILENCE_MS } from './patience.ts';

/** How long a connection may be quiet before TCP checks that the other end is still there. */
export const KEEP_ALIVE_MS = 15_000;

export async function dial(endpoint: Endpoint, signal: AbortSignal): Promise<Socket> {
  const socket = connect({ ...endpoint, noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS });
  // Whoever reads or writes it gets the error.
  socket.on('error', () => {});
  try {
    await once(socket, 'connect', { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Throws unless something listens there. It is sent nothing. */
export async function knock(endpoint: Endpoint, signal: AbortSignal): Promise<void> {
  const attempt = abortable(signal);
  try {
    const wait = { sockets: () => [], limitMs: SILENCE_MS };
    (await new Patience().within(wait, () => dial(endpoint, attempt.signal))).destroy();
  } finally {
    attempt.abort();
  }
}

/** A UDP socket of the kind that `host` needs, and that host's address. As in Go, a name that has both means IPv4. */
export async function udpSocketFor(host: string): Promise<{ socket: UdpSocket; address: string }> {
  const found = await lookup(host, { all: true });
  const { address, family } = found.find((each) => each.family === 4) ?? found[0]!;
  return { socket: createSocket(family === 4 ? 'udp4' : 'udp6'), address };
}
