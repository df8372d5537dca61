import { once } from 'node:events';
import type { Socket } from 'node:net';
import { z } from 'zod';
import { ExpectedError, Refusal } from '../../core/base/errors.ts';
import { Fifo } from '../../core/base/fifo.ts';
import { KIB, MIB } from '../../core/base/units.ts';
import { define } from '../../core/component/define.ts';
import { serverOf } from '../../runtime/net/address.ts';
import { SILENCE_MS } from '../../runtime/net/patience.ts';
import { brokerOutput, type Answers, type Publisher } from '../broker/output.ts';
import { closeWebSocket, openWebSocket, webSocketFields, type WebSocketSettings } from './websocket.ts';

/** What the server sends is read only to be dropped. */
const LARGEST_IGNORED_MESSAGE = 64 * MIB;
/** A ping follows about this much, so that a lost connection repeats little. */
const BYTES_BETWEEN_PINGS = 32 * KIB;
const MESSAGE_TOO_BIG = 1009;

export default define({
  kind: 'output',
  name: 'websocket',
  summary: 'Sends each message to a WebSocket server, as a binary frame.',
  details: `A message counts as delivered once the server has answered a ping sent after it, which shows that the server read it
and no more. After a lost connection the others are sent again, in order. A message is refused if the server closes the
connection because it is too large.`,
  config: z.strictObject(webSocketFields),
  target: serverOf,
  create: (settings, { health }) => brokerOutput(health, (answers, signal) => openPublisher(settings, answers, signal)),
});

async function openPublisher(settings: WebSocketSettings, answers: Answers, signal: AbortSignal): Promise<Publisher> {
  /** The frames of the tickets that follow `confirmed`. */
  const unconfirmed = new Fifo<Buffer>();
  let wire: Socket;
  let confirmed = 0;

  // A server may answer only the last of several pings.
  function confirmUpTo(last: number): void {
    while (confirmed < last && unconfirmed.shift() !== undefined) answers.settle(++confirmed);
  }

  function closed(code: number): void {
    if (code === MESSAGE_TOO_BIG && unconfirmed.length > 0) {
      const sizes = Array.from({ length: unconfirmed.length }, (_, at) => unconfirmed.peek(at)!.length);
      const largest = sizes.reduce((most, size) => Math.max(most, size));
      const refusal = new Refusal(`the message takes ${largest} bytes, which is too large for the server`);
      answers.settle(confirmed + 1 + sizes.indexOf(largest), refusal);
    }
    answers.fail(new ExpectedError(`the connection was closed, with the code ${code}`));
  }

  const socket = await openWebSocket(settings, LARGEST_IGNORED_MESSAGE, signal, (opening) =>
    opening
      .on('upgrade', (response) => (wire = response.socket))
      .on('pong', (data) => confirmUpTo(Number(/^tiffin (\d+)$/.exec(data.toString())?.[1])))
      .on('close', closed),
  );

  return {
    window: Infinity,
    timeoutMs: SILENCE_MS,
    sockets: () => [wire],
    publish: (batch, index) => (unconfirmed.push(batch[index]!.bytes), confirmed + unconfirmed.length),
    flush(tickets) {
      let unpinged = 0;
      // All the frames leave in one system call.
      wire.cork();
      for (const each of tickets) {
        const frame = unconfirmed.peek(each - confirmed - 1)!;
        socket.send(frame);
        if ((unpinged += frame.length) < BYTES_BETWEEN_PINGS && each !== tickets.at(-1)) continue;
        socket.ping(`tiffin ${each}`);
        unpinged = 0;
      }
      wire.uncork();
    },
    ping: () => (socket.ping(), once(socket, 'pong')),
    close: () => closeWebSocket(socket),
  };
}
