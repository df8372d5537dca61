/** Finds or makes the JetStream consumer that an input reads from. */
import type * as JetStream from '@nats-io/jetstream';
import type { NatsConnection } from '@nats-io/transport-node';
import { LONGEST_TIMER_MS } from '../../core/base/clock.ts';
import { ExpectedError } from '../../core/base/errors.ts';
import { lazyPackage } from '../../core/base/modules.ts';

const jetstream = lazyPackage<typeof JetStream>('@nats-io/jetstream');

export interface ConsumerSettings {
  readonly subject: string;
  readonly stream: string;
  readonly durable: string;
  readonly queue: string;
  readonly bind: boolean;
  readonly deliver: 'all' | 'last' | 'last_per_subject' | 'new';
  readonly ack_wait: number | undefined;
  readonly max_ack_pending: number;
}

export const NANOSECONDS_PER_MS = 1e6;

/** How long a consumer with no name outlasts a lost connection. */
const UNNAMED_LIFETIME_MS = 5 * 60_000;

/** A cluster that is electing a leader does not answer, and asking again is quicker than waiting. */
const API_TIMEOUT_MS = 3_000;

export function durableName({ durable, queue }: ConsumerSettings): string {
  return durable || queue;
}

/** `previous` is the consumer that an earlier connection used. */
export async function findConsumer(
  client: NatsConnection,
  settings: ConsumerSettings,
  previous: string | undefined,
): Promise<JetStream.ConsumerInfo> {
  const { streams, consumers } = await manager(client);
  const ask = <T>(answer: Promise<T>): Promise<T> => answeredWithin(API_TIMEOUT_MS, client, 'JetStream', answer);
  const stream = settings.stream || (await ask(streams.find(settings.subject)).catch(ifMissing));
  if (stream === undefined) throw new ExpectedError(`no stream holds the subject ${settings.subject}`);
  const name = durableName(settings) || previous;
  const existing = name === undefined ? undefined : await ask(consumers.info(stream, name)).catch(ifMissing);

  if (existing === undefined) {
    if (settings.bind && durableName(settings) !== '')
      throw new ExpectedError(`the stream ${stream} has no consumer ${name}`);
    return ask(consumers.add(stream, newConsumer(settings)));
  }
  const { filter_subject: filter, deliver_subject: pushesTo } = existing.config;
  if (filter && settings.subject && ![filter, pushesTo].includes(settings.subject)) {
    throw new ExpectedError(`the consumer ${name} reads ${filter}, not ${settings.subject}; choose another name`);
  }
  if (existing.config.ack_policy === 'all') {
    throw new ExpectedError(
      `the consumer ${name} has the ack policy "all", under which one ack would discard earlier messages that failed; ` +
        'make it again with "explicit"',
    );
  }
  return existing;
}

export async function removeConsumer(
  client: NatsConnection,
  { stream_name, name }: JetStream.ConsumerInfo,
): Promise<void> {
  await (await manager(client)).consumers.delete(stream_name, name);
}

/** Gives the server `ms` to send its answer, and the link any time to carry it: it is missing once a ping overtakes it. */
export function answeredWithin<T>(ms: number, client: NatsConnection, who: string, answer: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(new ExpectedError(`${who} does not answer`));
    // The library passes on an answer a few steps later than a pong.
    const timer = setTimeout(() => client.flush().then(() => setImmediate(giveUp), reject), ms).unref();
    void answer.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

function manager(client: NatsConnection): Promise<JetStream.JetStreamManager> {
  return jetstream().jetstreamManager(client, { checkAPI: false, timeout: LONGEST_TIMER_MS });
}

function newConsumer(settings: ConsumerSettings): Partial<JetStream.ConsumerConfig> {
  const { subject, deliver, ack_wait, max_ack_pending } = settings;
  const name = durableName(settings);
  return {
    ack_policy: 'explicit',
    deliver_policy: deliver,
    ...(name === '' ? { inactive_threshold: UNNAMED_LIFETIME_MS * NANOSECONDS_PER_MS } : { durable_name: name }),
    ...(subject !== '' && { filter_subject: subject }),
    ...(ack_wait && { ack_wait: Math.round(ack_wait * NANOSECONDS_PER_MS) }),
    ...(max_ack_pending !== 0 && { max_ack_pending }),
  };
}

function ifMissing(error: unknown): undefined {
  const { JetStreamApiError, JetStreamApiCodes } = jetstream();
  const missing: number[] = [JetStreamApiCodes.ConsumerNotFound, JetStreamApiCodes.StreamNotFound];
  if (error instanceof JetStreamApiError && missing.includes(error.code)) return undefined;
  throw error;
}
