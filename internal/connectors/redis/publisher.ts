import { Objection } from '../../core/base/errors.ts';
import { MIB } from '../../core/base/units.ts';
import type { Output } from '../../core/component/contracts.ts';
import type { Interpolation } from '../../core/component/expressions.ts';
import { batchPolicy } from '../../core/component/fields.ts';
import type { Health } from '../../core/component/health.ts';
import type { Message } from '../../core/message/message.ts';
import { SILENCE_MS } from '../../runtime/net/patience.ts';
import { within } from '../broker/dial.ts';
import { maxInFlight } from '../broker/fields.ts';
import { brokerOutput, tooLarge, type Answers } from '../broker/output.ts';
import { connectRedis, redisFields, socketsOf, type RedisClient, type RedisSettings } from './connection.ts';

export const redisOutputFields = { ...redisFields, max_in_flight: maxInFlight, batching: batchPolicy };

export type Argument = string | Buffer;

/** How messages become commands of the form `NAME key arguments…`. */
export interface Commands {
  readonly name: string;
  readonly key: Interpolation;
  argumentsFor(message: Message): Argument[];
  /** Whether one command can take the arguments of many messages. */
  readonly takesMany?: boolean;
}

interface Command {
  readonly key: string;
  readonly args: Argument[];
  readonly tickets: number[];
}

/** The library writes a command several times faster when all of it is text. */
export function payloadOf(message: Message): Argument {
  return typeof message.raw === 'string' || message.isStructured ? message.text : message.bytes;
}

export function redisOutput(
  settings: RedisSettings & { max_in_flight: number },
  health: Health,
  commands: Commands,
): Output {
  return brokerOutput(health, async (answers, signal) => {
    const { client, close } = await connectRedis(settings, signal, (error) => answers.fail(error));
    const largest = await largestArgument(client);
    let queued: Command[] = [];
    let ticket = 0;

    return {
      window: settings.max_in_flight,
      timeoutMs: SILENCE_MS,
      sockets: () => socketsOf(client),
      publish(batch, index) {
        const key = commands.key.text(batch, index);
        const args = commands.argumentsFor(batch[index]!);
        checkSize(key, largest);
        for (const argument of args) checkSize(argument, largest);
        const last = queued.at(-1);
        if (commands.takesMany && last?.key === key) {
          last.args.push(...args);
          last.tickets.push(++ticket);
        } else queued.push({ key, args, tickets: [++ticket] });
        return ticket;
      },
      flush() {
        for (const group of pipelines(client, queued)) {
          execute(client, commands, group, answers).catch((error: unknown) => answers.fail(error));
        }
        queued = [];
      },
      ping: () => client.ping(),
      close,
    };
  });
}

/** In a cluster, a pipeline goes to one node. */
function pipelines(client: RedisClient, queued: readonly Command[]): Iterable<readonly Command[]> {
  if (!client.isCluster) return queued.length > 0 ? [queued] : [];
  const byKey = new Map<string, Command[]>();
  for (const command of queued) {
    if (!byKey.has(command.key)) byKey.set(command.key, []);
    byKey.get(command.key)!.push(command);
  }
  return byKey.values();
}

async function execute(
  client: RedisClient,
  commands: Commands,
  group: readonly Command[],
  answers: Answers,
): Promise<void> {
  const pipeline = client.pipeline();
  for (const { key, args } of group) pipeline.call(commands.name, [key, ...args]);
  const results = (await pipeline.exec())!;
  group.forEach(({ tickets }, index) => {
    const [error] = results[index]!;
    // A fixed key of the wrong type fails every message, and is for the operator to put right.
    const isOwnFault = commands.key.fixed === undefined && error?.message.startsWith('WRONGTYPE');
    const failure = isOwnFault ? new Objection(error!.message, 'WRONGTYPE') : (error ?? undefined);
    for (const ticket of tickets) answers.settle(ticket, failure);
  });
}

const DEFAULT_LARGEST_ARGUMENT = 512 * MIB;

/** The server hangs up on anything larger. Hosted ones forbid CONFIG, and keep the default. */
async function largestArgument(client: RedisClient): Promise<number> {
  const answer = await within(SILENCE_MS, client.config('GET', 'proto-max-bulk-len')).catch(() => []);
  return Number((answer as string[])[1] ?? DEFAULT_LARGEST_ARGUMENT);
}

function checkSize(argument: Argument, largest: number): void {
  if (argument.length * 3 > largest && Buffer.byteLength(argument) > largest)
    throw tooLarge(Buffer.byteLength(argument), largest);
}
