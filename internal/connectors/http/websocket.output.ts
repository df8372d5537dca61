import type { Writable } from 'node:stream';
import type { WebSocket } from 'ws';
import { z } from 'zod';
import { MIB } from '../../core/base/units.ts';
import { define } from '../../core/component/define.ts';
import { closeWebSocket, openWebSocket, webSocketFields } from './websocket.ts';

/** What the server sends is read only to be dropped. */
const LARGEST_IGNORED_MESSAGE = 64 * MIB;

export default define({
  kind: 'output',
  name: 'websocket',
  summary: 'Sends each message to a WebSocket server, as a binary frame.',
  details: `The protocol has no acknowledgements, so a message counts as delivered once the operating system has taken it. Those
on their way when a connection breaks can be lost.`,
  config: z.strictObject(webSocketFields),
  create(settings) {
    let socket: WebSocket | undefined;
    let wire: Writable | undefined;
    return {
      async connect(signal) {
        socket = await openWebSocket(settings, LARGEST_IGNORED_MESSAGE, signal, (opening) =>
          opening.on('upgrade', (response) => (wire = response.socket)),
        );
      },
      write(batches) {
        const frames = batches.flat().map((message) => message.bytes);
        const last = frames.pop()!;
        return new Promise((resolve, reject) => {
          // All the frames leave in one system call.
          wire!.cork();
          for (const frame of frames) socket!.send(frame);
          socket!.send(last, (error) => (error ? reject(error) : resolve()));
          wire!.uncork();
        });
      },
      close: () => closeWebSocket(socket),
    };
  },
});
