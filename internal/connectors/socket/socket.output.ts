import type { Socket as UdpSocket } from 'node:dgram';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { z } from 'zod';
import { ByteWriter } from '../../core/base/bytes.ts';
import { sleep } from '../../core/base/clock.ts';
import { describeError, ExpectedError, Refusal } from '../../core/base/errors.ts';
import type { Context } from '../../core/component/context.ts';
import type { Output } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import { encodeBatches, outputCodec, type OutputCodec } from '../../core/component/output-codec.ts';
import { parseAddress, parseEndpoint, type Endpoint, type HostAndPort } from '../../runtime/net/address.ts';
import { dial, knock, udpSocketFor } from '../../runtime/net/dial.ts';
import { Patience } from '../../runtime/net/patience.ts';
import { sendQueueOf } from '../../runtime/net/send-queue.ts';

/** What is left of an IPv4 packet after its headers. */
const LARGEST_DATAGRAM = 65_507;
const GOODBYE_MS = 2000;

export default define({
  kind: 'output',
  name: 'socket',
  summary: 'Writes messages to a TCP, UDP or Unix socket.',
  details: `Sockets have no acknowledgements, so a message counts as delivered once the operating system has taken it. Those on
their way when a connection breaks can be lost. Over UDP each message is one datagram, and one that does not fit is refused.`,
  config: z.strictObject({
    network: z.enum(['unix', 'tcp', 'udp']).describe('The kind of socket.'),
    address: z.string().describe('`host:port`, or the path of a Unix socket.'),
    codec: outputCodec,
  }),
  target: ({ address }) => address,
  create: ({ network, address, codec }, context) =>
    network === 'udp'
      ? datagramOutput(parseAddress(address), codec)
      : streamOutput(parseEndpoint(network, address), codec, context),
});

function streamOutput(endpoint: Endpoint, codec: OutputCodec, context: Context): Output {
  const out = new ByteWriter();
  const patience = new Patience(context.health);
  let socket: Socket | undefined;
  // A server that does not read is busy, and leaving it would lose what it has been sent.
  const wait = { sockets: (): Socket[] => [socket!], limitMs: Infinity };

  /** The system would go on sending after Tiffin has ended, but not once its container has. */
  async function allSent(open: Socket): Promise<void> {
    while (!context.stopped.aborted && (await sendQueueOf([open])).bytes > 0) await sleep(100);
  }

  return {
    async connect(signal) {
      // Reading is how we learn that the other end has gone, before a write is lost to it.
      socket = (await dial(endpoint, signal)).resume();
    },
    check: (signal) => (socket!.writable ? undefined : knock(endpoint, signal)),
    async write(batches) {
      const bytes = encodeBatches(codec, batches, out);
      const open = socket!;
      if (!open.writable) throw open.errored ?? new ExpectedError('the other end closed the connection');
      await patience
        .within(
          wait,
          () =>
            new Promise<void>((resolve, reject) => open.write(bytes, (error) => (error ? reject(error) : resolve()))),
        )
        .catch((error: unknown) => {
          open.destroy();
          throw error;
        });
    },
    async close() {
      const open = socket;
      if (open === undefined || open.destroyed) return;
      await patience
        .within(wait, () => allSent(open))
        .catch((error: unknown) =>
          context.incomplete(`the last messages may not have arrived: ${describeError(error)}`),
        );
      // Closing with unread replies would reset the connection, and the other end could lose what it has not yet read.
      await once(open.end(), 'close', { signal: AbortSignal.timeout(GOODBYE_MS) }).catch(() => open.destroy());
    },
  };
}

function datagramOutput({ host = 'localhost', port }: HostAndPort, codec: OutputCodec): Output {
  let socket: UdpSocket | undefined;
  /** That nobody listens is only reported after a datagram has gone. */
  let failure: Error | undefined;
  return {
    async connect() {
      const found = await udpSocketFor(host);
      failure = undefined;
      socket = found.socket.on('error', (error) => (failure = error));
      socket.connect(port, found.address);
      await once(socket, 'connect');
    },
    write(batches) {
      if (failure) throw failure;
      const out = new ByteWriter();
      const ends = batches.flat().map((message) => {
        const start = out.length;
        codec.write(out, message);
        if (out.length - start > LARGEST_DATAGRAM)
          throw new Refusal(`a datagram holds at most ${LARGEST_DATAGRAM} bytes`);
        return out.length;
      });
      return new Promise((resolve, reject) => {
        let left = ends.length;
        const sent = (error: Error | null): void => (error ? reject(error) : --left === 0 ? resolve() : undefined);
        ends.forEach((end, index) => socket!.send(out.buffer.subarray(ends[index - 1] ?? 0, end), sent));
      });
    },
    close() {
      socket?.close();
      socket = undefined;
    },
  };
}
