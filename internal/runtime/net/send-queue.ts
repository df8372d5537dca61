/** What TCP has yet to deliver. Node reports a write as done once the system has it, which may be minutes earlier. */
import { readFile } from 'node:fs/promises';
import type { Socket } from 'node:net';

export interface SendQueue {
  /** Written, and not yet acknowledged by the other end. */
  readonly bytes: number;
  /** Whether packets go unanswered. A server that is only slow to read still answers them. */
  readonly isUnanswered: boolean;
}

/** The table lists every socket of the machine, so all who ask at about the same time share one reading. */
const FRESH_MS = 250;
const readings = new Map<string, { readonly at: number; readonly text: Promise<string> }>();

/** Only Linux tells. Elsewhere, and for a socket that is not TCP, the queue looks empty. */
export async function sendQueueOf(sockets: readonly Socket[]): Promise<SendQueue> {
  let bytes = 0;
  let isUnanswered = false;
  for (const { localPort, remotePort, remoteFamily } of sockets) {
    if (localPort === undefined || remotePort === undefined) continue;
    const table = await read(remoteFamily === 'IPv6' ? '/proc/net/tcp6' : '/proc/net/tcp');
    // After the addresses: the state, tx_queue:rx_queue, the timer, and the count of retransmissions.
    const line = new RegExp(`:${hex(localPort)} \\w+:${hex(remotePort)} 01 (\\w+):\\w+ \\S+ (\\w+)`).exec(table);
    bytes += parseInt(line?.[1] ?? '0', 16);
    isUnanswered ||= parseInt(line?.[2] ?? '0', 16) > 1;
  }
  return { bytes, isUnanswered };
}

function read(path: string): Promise<string> {
  const at = performance.now();
  if (at - (readings.get(path)?.at ?? -Infinity) > FRESH_MS)
    readings.set(path, { at, text: readFile(path, 'latin1').catch(() => '') });
  return readings.get(path)!.text;
}

function hex(port: number): string {
  return port.toString(16).toUpperCase().padStart(4, '0');
}
