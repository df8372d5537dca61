/** Sends again the dead letters that an operator has asked for. The request is stored, so it outlasts a restart. */
import { asBuffer } from '../base/bytes.ts';
import type { Context, Counter } from '../component/context.ts';
import type { Redeliver, StoreHost } from '../component/contracts.ts';
import { firstError, type DeadLetter } from '../component/transaction.ts';
import type { Message } from '../message/message.ts';
import type { StoreClient } from './client.ts';
import type { StoredLetter } from './protocol.ts';
import { reviveBatch } from './record.ts';

export class Replay {
  /** Messages on their way, each with the reason why its output refused it again, if it has. */
  private readonly refusals = new Map<Message, string | undefined>();
  private readonly replayed: Counter;
  private passes: Promise<void> = Promise.resolve();

  constructor(
    private readonly client: StoreClient,
    private readonly host: StoreHost,
    private readonly context: Pick<Context, 'log' | 'metrics'>,
  ) {
    this.replayed = context.metrics.counter('buffer_dead_letters_replayed');
  }

  /** Resolves once each letter that is due now has been delivered and deleted, or has failed again. */
  run(): Promise<void> {
    // Once the file is closed or unusable, what is left stays due.
    return (this.passes = this.passes.then(() => this.pass()).catch(() => {}));
  }

  /** Whether this is a message being replayed. It then stays the letter that it was, and does not become another. */
  takeBack({ message, reason }: DeadLetter): boolean {
    if (!this.refusals.has(message)) return false;
    this.refusals.set(message, reason);
    return true;
  }

  private async pass(): Promise<void> {
    const { client } = this;
    for (;;) {
      const letters = await client.call('letters', { replayDue: true }, 0);
      if (letters.length === 0) return;
      const reasons = await Promise.all(letters.map((letter) => this.send(letter)));
      const delivered = letters.filter((_, at) => reasons[at] === undefined).map(({ id }) => id);
      const failed = letters.flatMap(({ id }, at) => (reasons[at] === undefined ? [] : { id, reason: reasons[at] }));
      await Promise.all([client.call('removeLetters', delivered), client.call('failedAgain', failed)]);
      this.replayed.add(delivered.length);
      this.context.log.limited.info(
        `Replayed dead letters: ${delivered.length} went through, ${failed.length} did not`,
      );
    }
  }

  /** Returns why it failed, if it did. */
  private async send(letter: StoredLetter): Promise<string | undefined> {
    if (letter.damage !== undefined) return letter.damage;
    const destination = this.destinationOf(letter);
    if (destination === undefined) {
      return `the config has no output named "${letter.replayTo || letter.component}"; name one with --to`;
    }
    const batch = reviveBatch(this.client.records.readBatch(asBuffer(letter.record)));
    for (const message of batch) this.refusals.set(message, undefined);
    const failures = await destination(batch);
    let reason = failures && firstError(failures).message;
    for (const message of batch) {
      reason ??= this.refusals.get(message);
      this.refusals.delete(message);
    }
    return reason;
  }

  private destinationOf({ replayTo, stage, component }: StoredLetter): Redeliver | undefined {
    if (replayTo) return this.host.redeliver(replayTo);
    return stage === 'output' ? this.host.redeliver(component) : this.host.resubmit;
  }
}
