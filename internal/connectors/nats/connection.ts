import { readFileSync } from 'node:fs';
import { isIP, type Socket } from 'node:net';
import type * as Nats from '@nats-io/transport-node';
import { z } from 'zod';
import { LONGEST_TIMER_MS } from '../../core/base/clock.ts';
import { describeError, ExpectedError, FatalError } from '../../core/base/errors.ts';
import { lazyPackage } from '../../core/base/modules.ts';
import { secret } from '../../core/component/fields.ts';
import { bareHost } from '../../runtime/net/address.ts';
import { KEEP_ALIVE_MS } from '../../runtime/net/dial.ts';
import { tlsField, tlsOptions } from '../../runtime/net/tls.ts';
import { firstToAnswer, politely } from '../broker/dial.ts';
import { urlsField, type Address } from '../broker/fields.ts';

export const nats = lazyPackage<typeof Nats>('@nats-io/transport-node');

/** For TCP, the server's greeting, TLS and logging in: six round trips. */
const CONNECT_TIMEOUT_MS = 10_000;

export const natsFields = {
  urls: urlsField({ nats: 4222, tls: 4222 }),
  tls: tlsField,
  auth: z
    .strictObject({
      nkey_file: z.string().default('').describe('A file that holds an NKey seed.'),
      user_credentials_file: z.string().default('').describe("A file that holds a user's JWT and NKey seed."),
      user_jwt: secret.prefault('').describe("A user's JWT."),
      user_nkey_seed: secret.prefault('').describe('The NKey seed that goes with `user_jwt`.'),
    })
    .refine(
      (auth) => (auth.user_jwt === '') === (auth.user_nkey_seed === ''),
      'user_jwt and user_nkey_seed go together',
    )
    .prefault({})
    .describe('Logging in with a key. A user and password, or a token, go in the URL.'),
};

export type NatsSettings = z.output<z.ZodObject<typeof natsFields>>;

export interface NatsLink {
  readonly client: Nats.NatsConnection;
  sockets(this: void): Socket[];
  close(this: void): Promise<void>;
}

/** `lost` is called if the connection ends by any other means than `close`. */
export type NatsDialer = (signal: AbortSignal, lost: (error: Error) => void) => Promise<NatsLink>;

/** The engine does the reconnecting, so this remembers what a cluster said of its other members. */
export function natsDialer(settings: NatsSettings, name: string): NatsDialer {
  let members: Address[] = [];
  let first = Math.floor(Math.random() * settings.urls.length);

  return (signal, lost) => {
    // Clients start at different servers, and each moves on from the one that it lost.
    const start = first++ % settings.urls.length;
    const addresses = [...settings.urls.slice(start), ...settings.urls.slice(0, start), ...members];
    return firstToAnswer(addresses, signal, async (address) => {
      const client = await nats().connect(connectionOptions(settings, address, name));
      const others = (client.info?.connect_urls ?? []).map((member) => memberAt(member, address));
      members = others.filter(({ host, port }) => !settings.urls.some((url) => url.host === host && url.port === port));
      let isClosing = false;
      void client
        .closed()
        .then((error) => isClosing || lost(error ?? new ExpectedError('the server closed the connection')));
      const { socket } = (client as unknown as { protocol: { transport: { socket: Socket } } }).protocol.transport;
      socket.setKeepAlive(true, KEEP_ALIVE_MS);
      return { client, sockets: () => [socket], close: () => ((isClosing = true), politely(client.close())) };
    });
  };
}

/** A member is reached with the login, and checked against the name, of the URL that led to it. */
function memberAt(hostAndPort: string, known: Address): Address {
  const { hostname, port } = new URL(`nats://${hostAndPort}`);
  return { ...known, host: bareHost(hostname), port: Number(port) };
}

function connectionOptions(settings: NatsSettings, address: Address, name: string): Nats.NodeConnectionOptions {
  const { host, port, user, password, scheme, url } = address;
  const tls = tlsOptions(settings.tls);
  const certifiedName = bareHost(url.hostname);
  const identity = { host: certifiedName, ...(isIP(certifiedName) === 0 && { servername: certifiedName }) };
  return {
    servers: `${isIP(host) === 6 ? `[${host}]` : host}:${port}`,
    name,
    reconnect: false,
    resolve: false,
    ignoreClusterUpdates: true,
    noAsyncTraces: true,
    timeout: CONNECT_TIMEOUT_MS,
    // Its pings wait behind an upload, and it would then hang up.
    pingInterval: LONGEST_TIMER_MS,
    authenticator: authenticatorFor(settings.auth),
    ...(user !== '' && (password === '' ? { token: user } : { user, pass: password })),
    ...((tls !== undefined || scheme === 'tls') && { tls: { ...tls, ...identity } }),
  };
}

function authenticatorFor(auth: NatsSettings['auth']): Nats.Authenticator | undefined {
  try {
    const authenticator = chooseAuthenticator(auth);
    // The library would throw from inside its socket handler, and wait for its timeout.
    void authenticator?.('nonce');
    return authenticator;
  } catch (error) {
    throw new FatalError(`auth: cannot use the key or credentials: ${describeError(error)}`);
  }
}

function chooseAuthenticator(auth: NatsSettings['auth']): Nats.Authenticator | undefined {
  const { credsAuthenticator, jwtAuthenticator, nkeyAuthenticator } = nats();
  if (auth.user_jwt !== '') return jwtAuthenticator(auth.user_jwt.trim(), Buffer.from(auth.user_nkey_seed.trim()));
  if (auth.user_credentials_file !== '') {
    return credsAuthenticator(
      Buffer.from(`${readFileSync(auth.user_credentials_file, 'utf8').replaceAll('\r', '')}\n`),
    );
  }
  if (auth.nkey_file === '') return undefined;
  const seed = /\bS[UAO][A-Z2-7]{56}\b/.exec(readFileSync(auth.nkey_file, 'utf8'));
  if (seed === null) throw new Error(`${auth.nkey_file} holds no NKey seed`);
  return nkeyAuthenticator(Buffer.from(seed[0]));
}
