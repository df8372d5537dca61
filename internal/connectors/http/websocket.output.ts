import { once } from 'node:events';
import type { Socket } from 'node:net';
import { z } from 'zod';
import { ExpectedError, Refusal } from '../../core/base/errors.ts';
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
  const unconfirmed = new Map<number, Buffer>();
  let wire: Socket;
  let ticket = 0;

  // A server may answer only the last of several pings.
  function confirmUpTo(last: number): void {
    for (const each of unconfirmed.keys()) {
      if (!(each <= last)) break;
      unconfirmed.delete(each);
      answers.settle(each);
    }
  }

  function closed(code: number): void {
    if (code === MESSAGE_TOO_BIG && unconfirmed.size > 0) {
      const [largest, { length }] = [...unconfirmed].reduce((most, each) =>
        each[1].length > most[1].length ? each : most,
      );
      answers.settle(largest, new Refusal(`the message takes ${length} bytes, which is too large for the server`));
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
    publish: (batch, index) => (unconfirmed.set(++ticket, batch[index]!.bytes), ticket),
    flush(tickets) {
      let unpinged = 0;
      // All the frames leave in one system call.
      wire.cork();
      for (const each of tickets) {
        const frame = unconfirmed.get(each)!;
        socket.send(frame);
        if ((unpinged += frame.length) < BYTES_BETWEEN_PINGS && each !== ticket) continue;
        socket.ping(`tiffin ${each}`);
        unpinged = 0;
      }
      wire.uncork();
    },
    ping: () => (socket.ping(), once(socket, 'pong')),
    close: () => closeWebSocket(socket),
  };
}
