import type { Socket } from 'node:net';
import { z } from 'zod';
import { describeError, ExpectedError, FatalError } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks, size } from '../../core/component/fields.ts';
import { Message } from '../../core/message/message.ts';
import { serverOf } from '../../runtime/net/address.ts';
import type { Arrival, Inbox } from '../broker/inbox.ts';
import { brokerInput, type Subscription } from '../broker/input.ts';
import { closeWebSocket, openWebSocket, webSocketFields } from './websocket.ts';

const config = z.strictObject({
  ...webSocketFields,
  open_messages: z.array(z.string()).default([]).describe('Sent each time a connection is made.'),
  open_message: z.string().default('').describe('The older way to give one of those.'),
  open_message_type: z.enum(['binary', 'text']).default('binary').describe('The kind of frame that they are sent in.'),
  max_message_size: size
    .prefault('64MiB')
    .describe('A larger message ends the connection, with an error; 0 for no limit.'),
  connection: z
    .strictObject({
      max_retries: z
        .int()
        .default(-1)
        .describe('End the input once this many retries in a row have failed; -1 for never.'),
    })
    .prefault({})
    .describe('How it connects.'),
  auto_replay_nacks: autoReplayNacks,
});

export default define({
  kind: 'input',
  name: 'websocket',
  summary: 'Connects to a WebSocket server, and takes each of its messages.',
  details: `It connects again whenever the connection ends. The protocol has no acknowledgements, so what is on its way at a
crash or shutdown is lost.

A server that has sent nothing for 5 seconds is pinged, and the connection is replaced after 20 more seconds of silence. That
starts once the server has answered a first ping, since some never do.`,
  cannotRedeliver: true,
  config,
  target: serverOf,
  create(settings, { log }) {
    const input = brokerInput(settings.auto_replay_nacks, (inbox, signal) => subscribe(settings, inbox, signal));
    const { max_retries: retries } = settings.connection;
    let failures = 0;
    const hasGivenUp = (): boolean => retries >= 0 && failures > retries;
    return {
      ...input,
      async connect(signal) {
        try {
          await input.connect!(signal);
          failures = 0;
        } catch (error) {
          failures++;
          if (!hasGivenUp() || error instanceof FatalError) throw error;
          log.error(`Cannot connect, and max_retries is used up: ${describeError(error)}`);
        }
      },
      run: (...args) => (hasGivenUp() ? Promise.resolve() : input.run(...args)),
    };
  },
});

async function subscribe(
  settings: z.output<typeof config>,
  inbox: Inbox<Arrival>,
  signal: AbortSignal,
): Promise<Subscription<Arrival>> {
  let wire: Socket;
  let ponged: (() => void) | undefined;
  let answersPings = false;
  const socket = await openWebSocket(settings, settings.max_message_size, signal, (opening) => {
    opening.on('upgrade', (response) => (wire = response.socket));
    opening.on('pong', () => ((answersPings = true), ponged?.()));
    opening.on('message', (frame: Buffer) => {
      inbox.add({ message: Message.of(frame) });
      if (!inbox.isFull || opening.isPaused) return;
      opening.pause();
      void inbox.emptied().then(() => opening.resume());
    });
    opening.on('error', (error) => inbox.fail(error));
    opening.on('close', (code) => inbox.fail(new ExpectedError(`the connection was closed (${code})`)));
  });
  for (const text of settings.open_message
    ? [settings.open_message, ...settings.open_messages]
    : settings.open_messages) {
    socket.send(text, { binary: settings.open_message_type === 'binary' });
  }
  socket.ping();
  const pulse = {
    sockets: () => [wire],
    ping: () => new Promise<void>((resolve) => ((ponged = resolve), socket.ping())),
    isExcused: () => socket.isPaused || !answersPings,
  };
  const close = (): Promise<void> => closeWebSocket(socket);
  // What the server sends before it has heard our goodbye is still taken.
  return { pulse, stop: close, close };
}
