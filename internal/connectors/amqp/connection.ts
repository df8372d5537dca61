import type { Socket } from 'node:net';
import type * as Amqp from 'amqplib';
import type { z } from 'zod';
import { ExpectedError } from '../../core/base/errors.ts';
import { lazyPackage } from '../../core/base/modules.ts';
import { tlsField, tlsOptions } from '../../runtime/net/tls.ts';
import { SILENCE_MS } from '../../runtime/net/patience.ts';
import { firstToAnswer, politely } from '../broker/dial.ts';
import { urlsField } from '../broker/fields.ts';

const amqp = lazyPackage<typeof Amqp>('amqplib');

export const amqpFields = { urls: urlsField({ amqp: 5672, amqps: 5671 }), tls: tlsField };

export type AmqpSettings = z.output<z.ZodObject<typeof amqpFields>>;

export interface AmqpLink {
  readonly connection: Amqp.ChannelModel;
  sockets(this: void): Socket[];
  /** Has the loss of this channel count as the loss of the connection. */
  watch<C extends Amqp.Channel>(channel: C): C;
  close(this: void): Promise<void>;
}

/** The library gives up on a server that it has not heard from for two or three of these. */
const HEARTBEAT_SECONDS = 8;

/** `lost` is called if the connection ends by any other means than `close`. */
export function connectAmqp(
  settings: AmqpSettings,
  signal: AbortSignal,
  lost: (error: Error) => void,
): Promise<AmqpLink> {
  return firstToAnswer(settings.urls, signal, async (address) => {
    const tls = tlsOptions(settings.tls);
    const url = new URL(address.url);
    if (tls !== undefined) url.protocol = 'amqps:';
    if (!url.searchParams.has('heartbeat')) url.searchParams.set('heartbeat', String(HEARTBEAT_SECONDS));
    // The library has no way to drop a connection whose server is not reading.
    const socket = new AbortController();
    const connection = await amqp().connect(url.href, {
      ...tls,
      ...(tls?.cert !== undefined && address.user === '' && { credentials: amqp().credentials.external() }),
      noDelay: true,
      timeout: SILENCE_MS,
      signal: socket.signal,
    } as Amqp.SocketOptions);

    const channels: Amqp.Channel[] = [];
    let isClosing = false;
    function report(error?: Error): void {
      if (!isClosing) lost(error ?? new ExpectedError('the server closed the connection'));
    }
    connection.on('error', report).on('close', report);

    return {
      connection,
      sockets: () => [(connection.connection as unknown as { stream: Socket }).stream],
      watch: (channel) => (channels.push(channel), channel.on('error', report)),
      async close() {
        isClosing = true;
        // Closing the connection could overtake the acks that wait in a channel.
        await politely(Promise.all(channels.map(async (channel) => channel.close())));
        await politely((async () => connection.close())());
        socket.abort();
      },
    };
  });
}
