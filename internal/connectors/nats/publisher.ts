import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Msg, NatsConnection, PermissionViolationError } from '@nats-io/transport-node';
import { z } from 'zod';
import { asBuffer } from '../../core/base/bytes.ts';
import { Doubt, ExpectedError, Objection, Refusal } from '../../core/base/errors.ts';
import type { Context } from '../../core/component/context.ts';
import type { Output } from '../../core/component/contracts.ts';
import type { Interpolation } from '../../core/component/expressions.ts';
import { interpolation, unsupported } from '../../core/component/fields.ts';
import type { Batch, Message } from '../../core/message/message.ts';
import type { Value } from '../../core/message/value.ts';
import { includeFilter, selectMetadata } from '../../runtime/net/metadata-filter.ts';
import { SILENCE_MS } from '../../runtime/net/patience.ts';
import { maxInFlight } from '../broker/fields.ts';
import { brokerOutput, quoted, type Answers } from '../broker/output.ts';
import { nats, natsDialer, natsFields } from './connection.ts';
import { toHeaders } from './headers.ts';
import { messageId } from './message-id.ts';

export const natsOutputSettings = z.strictObject({
  ...natsFields,
  subject: interpolation.describe('The subject of each message.'),
  headers: z.record(z.string(), interpolation).prefault({}).describe('Headers to add to each message.'),
  metadata: includeFilter.describe('Metadata to send as headers.'),
  max_in_flight: maxInFlight,
  inject_tracing_map: unsupported('meta = @.assign(this)'),
});

type Settings = z.output<typeof natsOutputSettings>;

/** Core NATS confirms nothing, but answers a ping only after it has read all that came before. */
export function coreOutput(settings: Settings, { label, health }: Context): Output {
  const dial = natsDialer(settings, label);
  const send = sender(settings);
  return brokerOutput(health, async (answers, signal) => {
    const { client, sockets, close } = await dial(signal, (error) => answers.fail(error));
    const denied = new Map<string, Error>();
    watchDenials(client, (error, subject) => denied.set(subject, aboutSubject(settings, error.message, 'denied')));
    let subjects: string[] = [];
    let unconfirmed = 0;
    let ticket = 0;

    async function confirm(tickets: readonly number[], sentTo: readonly string[]): Promise<void> {
      unconfirmed++;
      await client.flush();
      // A denial comes before the answer to the ping, but takes longer to get through the library.
      await nextTurn();
      tickets.forEach((each, index) => answers.settle(each, denied.get(sentTo[index]!)));
      // The rules may be mended while the connection lasts.
      if (--unconfirmed === 0) denied.clear();
    }

    return {
      window: settings.max_in_flight,
      timeoutMs: SILENCE_MS,
      publish: (batch, index) => (subjects.push(send(client, batch, index)), ++ticket),
      flush(tickets) {
        if (tickets.length > 0) confirm(tickets, subjects).catch((error: unknown) => answers.fail(error));
        subjects = [];
      },
      ping: () => client.flush(),
      sockets,
      close,
    };
  });
}

/** What was sent to a leader as it died gets no answer at all. */
const STREAM_TIMEOUT_MS = 5_000;

export function streamOutput(settings: Settings, { label, name, health }: Context): Output {
  const dial = natsDialer(settings, label);
  const send = sender(settings, (message) => messageId(message, name));
  return brokerOutput(health, async (answers, signal) => {
    const { client, sockets, close } = await dial(signal, (error) => answers.fail(error));
    const subjects = new Map<number, string>();
    const settle: Answers['settle'] = (answered, error) => (subjects.delete(answered), answers.settle(answered, error));
    watchDenials(client, ({ message, operation }, subject) => {
      if (operation !== 'publish') return answers.fail(new ExpectedError(message));
      // There is one denial for each message, in order.
      for (const [sent, to] of subjects)
        if (to === subject) return settle(sent, aboutSubject(settings, message, 'denied'));
    });
    const inbox = `${nats().createInbox()}.`;
    client.subscribe(`${inbox}*`, {
      callback(error, answer) {
        if (error !== null) return answers.fail(error);
        const answered = Number(answer.subject.slice(inbox.length));
        if (answer.data.length > 0 || answer.headers?.code !== 503) return readAnswer(answer, answered, settle);
        const problem = `no stream takes the subject ${quoted(subjects.get(answered) ?? '')}, or the stream has no leader`;
        settle(answered, aboutSubject(settings, problem, 'no stream'));
      },
    });
    let ticket = 0;
    return {
      window: settings.max_in_flight,
      timeoutMs: STREAM_TIMEOUT_MS,
      publish: (batch, index) => (subjects.set(++ticket, send(client, batch, index, inbox + ticket)), ticket),
      // The library sends all that was published in this turn as one write.
      flush() {},
      ping: () => client.flush(),
      sockets,
      close,
    };
  });
}

/** Too large a message or header, an expectation in a header that does not hold, and a rollup that is not allowed. */
const FAULTS_OF_THE_MESSAGE = new Set([10054, 10097, 10060, 10070, 10071, 10111]);

interface StreamAnswer {
  readonly stream?: string;
  readonly error?: { readonly err_code?: number; readonly description?: string };
}

function readAnswer(answer: Msg, ticket: number, settle: Answers['settle']): void {
  let parsed: StreamAnswer;
  try {
    parsed = (JSON.parse(asBuffer(answer.data).toString()) ?? {}) as StreamAnswer;
  } catch {
    // An ordinary subscriber to the subject may answer too.
    return;
  }
  const { stream, error } = parsed;
  if (error?.description !== undefined) {
    const { err_code = 0, description } = error;
    const problem = `the stream turned the message down: ${description}`;
    settle(
      ticket,
      FAULTS_OF_THE_MESSAGE.has(err_code) ? new Objection(problem, String(err_code)) : new ExpectedError(problem),
    );
  } else if (stream !== undefined) settle(ticket);
}

/** With one subject for all messages, none of them is at fault. */
function aboutSubject({ subject }: Settings, problem: string, kind: string): Error {
  return subject.fixed === undefined ? new Doubt(problem, kind) : new ExpectedError(problem);
}

/** The server reports a forbidden publish on its own, and keeps the connection. */
function watchDenials(
  client: NatsConnection,
  report: (error: PermissionViolationError, subject: string) => void,
): void {
  void (async () => {
    for await (const status of client.status()) {
      if (status.type !== 'error' || !(status.error instanceof nats().PermissionViolationError)) continue;
      report(status.error, status.error.subject);
    }
  })();
}

const MESSAGE_ID = 'Nats-Msg-Id';

/** Publishes one message, and returns its subject. */
type Send = (client: NatsConnection, batch: Batch, index: number, reply?: string) => string;

function sender(settings: Settings, idOf?: (message: Message) => string | undefined): Send {
  const explicit = Object.entries(settings.headers);
  const fixedSubject =
    settings.subject.fixed === undefined ? undefined : checkedSubject(settings.subject.fixed, settings.subject);
  return (client, batch, index, reply) => {
    const message = batch[index]!;
    const subject = fixedSubject ?? checkedSubject(settings.subject.text(batch, index), settings.subject);
    const entries = explicit.map(([name, value]): [string, Value] => [name, value.text(batch, index)]);
    entries.push(...selectMetadata(message, settings.metadata));
    const id = entries.some(([name]) => name === MESSAGE_ID) ? undefined : idOf?.(message);
    if (id !== undefined) entries.push([MESSAGE_ID, id]);
    try {
      client.publish(subject, message.bytes, { reply, headers: toHeaders(entries) });
    } catch (error) {
      if (!(error instanceof nats().InvalidArgumentError)) throw error;
      throw new Refusal(
        `the message and its headers exceed the server's max_payload of ${client.info?.max_payload} bytes`,
      );
    }
    return subject;
  };
}

/** The server hangs up on a line longer than 4,096 bytes, and the subject shares it with the reply's. */
const LONGEST_SUBJECT = 4000;

function subjectProblem(subject: string, template: Interpolation): string | undefined {
  if (/[\s\p{Control}]/u.test(subject)) return 'holds a space or a control character';
  if (/(^|\.)[*>]?(\.|$)/.test(subject)) return 'has an empty part or a wildcard';
  if (Buffer.byteLength(subject) > LONGEST_SUBJECT) return 'is too long';
  // Publishing there gives orders to the server, which text from a message must not do.
  return /^\$(JS|SYS)\./.test(subject) && !template.source.startsWith(subject.slice(0, 4))
    ? "is the server's own"
    : undefined;
}

function checkedSubject(subject: string, template: Interpolation): string {
  const problem = subjectProblem(subject, template);
  if (problem !== undefined) throw new Refusal(`the subject ${quoted(subject)} ${problem}`);
  return subject;
}
