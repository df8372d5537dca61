import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks } from '../../core/component/fields.ts';
import { scannerFields, scannerOf } from '../../formats/scan/scanning.ts';
import { parseAddress, parseEndpoint } from '../../runtime/net/address.ts';
import { maxConnections } from '../../runtime/net/server/listener-fields.ts';
import { serverIdentity } from '../../runtime/net/tls.ts';
import { datagramServer } from './datagram-server.ts';
import { selfSignedIdentity } from './self-signed.ts';
import { streamServer } from './stream-server.ts';

export default define({
  kind: 'input',
  name: 'socket_server',
  summary: 'Listens on a TCP, TLS, UDP or Unix socket, and cuts what arrives into messages.',
  details: `Each connection, and each datagram, is scanned on its own. Too long a line is a bad row, as is a datagram
that the scanner cannot read. A connection that it cannot go on reading is closed.

Sockets have no acknowledgements, so what is on its way at a crash or shutdown is
lost. UDP cannot be asked to wait: datagrams that find no room are dropped, and counted in \`input_dropped\`.`,
  cannotRedeliver: true,
  config: z
    .strictObject({
      network: z.enum(['unix', 'tcp', 'udp', 'tls']).describe('The kind of socket.'),
      address: z.string().describe('`host:port`, or the path of a Unix socket.'),
      address_cache: z
        .string()
        .default('')
        .describe('A cache to put the bound address in, under `LABEL_address` or else `socket_server_address`.'),
      tls: z
        .strictObject({
          cert_file: z.string().default('').describe('A PEM certificate.'),
          key_file: z.string().default('').describe('Its private key.'),
          self_signed: z.boolean().default(false).describe('Without those, make a certificate at each start.'),
        })
        .prefault({})
        .describe('For the network `tls`.'),
      max_connections: maxConnections,
      ...scannerFields,
      auto_replay_nacks: autoReplayNacks,
    })
    .refine(
      ({ network, tls }) => network !== 'tls' || tls.self_signed || (tls.cert_file && tls.key_file),
      'the network tls needs tls.cert_file and tls.key_file, or tls.self_signed',
    ),
  target: ({ address }) => address,
  create(settings, context) {
    const { network, address, tls } = settings;
    const { log } = context;
    const scanner = scannerOf(settings, context);
    const cache = settings.address_cache === '' ? undefined : context.resource('cache', settings.address_cache);

    async function announce(bound: string): Promise<void> {
      log.info(`Receiving ${network} socket messages at ${bound}`);
      await cache?.set(`${context.label || 'socket_server'}_address`, Buffer.from(bound));
    }

    const identity = tls.cert_file ? () => serverIdentity(tls.cert_file, tls.key_file) : selfSignedIdentity;
    const server =
      network === 'udp'
        ? datagramServer(parseAddress(address), scanner, announce, context)
        : streamServer({
            endpoint: parseEndpoint(network, address),
            scanner,
            maxConnections: settings.max_connections,
            identity: network === 'tls' ? identity : undefined,
            announce,
            log,
          });
    return { ...server, replayNacks: settings.auto_replay_nacks };
  },
});
