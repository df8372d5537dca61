import type { Socket } from 'node:net';
import { z } from 'zod';
import { ExpectedError } from '../../core/base/errors.ts';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks } from '../../core/component/fields.ts';
import { scannerFields, scannerOf } from '../../formats/scan/scanning.ts';
import { parseEndpoint } from '../../runtime/net/address.ts';
import { dial } from '../../runtime/net/dial.ts';
import { readSocket } from './read-socket.ts';

export default define({
  kind: 'input',
  name: 'socket',
  summary: 'Connects to a TCP or Unix socket, and cuts what it sends into messages.',
  details: `It connects again whenever the connection ends. Sockets have no acknowledgements, so what is on its way at a crash or
shutdown is lost. They have no pings either, so a silent link is noticed by TCP's keep-alive, which a proxy may answer in the
server's place.`,
  cannotRedeliver: true,
  config: z.strictObject({
    network: z.enum(['unix', 'tcp']).describe('The kind of socket.'),
    address: z.string().describe('`host:port`, or the path of a Unix socket.'),
    ...scannerFields,
    auto_replay_nacks: autoReplayNacks,
  }),
  target: ({ address }) => address,
  create(settings, context) {
    const endpoint = parseEndpoint(settings.network, settings.address);
    const scanner = scannerOf(settings, context);
    let socket: Socket | undefined;
    return {
      replayNacks: settings.auto_replay_nacks,
      async connect(signal) {
        socket = await dial(endpoint, signal);
      },
      async run(emit, signal) {
        await readSocket(socket!, scanner, emit, signal);
        throw new ExpectedError('the other end closed the connection');
      },
      close: () => void socket?.destroy(),
    };
  },
});
