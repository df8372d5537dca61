/** Sends again the dead letters that an operator has asked for. The request is stored, so it outlasts a restart. */
import type { Awaitable } from '../base/awaitable.ts';
import { asBuffer } from '../base/bytes.ts';
import type { Context, Counter } from '../component/context.ts';
import type { Redeliver, StoreHost } from '../component/contracts.ts';
import { firstError } from '../component/transaction.ts';
import type { StoreClient } from './client.ts';
import type { StoredLetter } from './protocol.ts';
import { reviveBatch } from './record.ts';

export class Replay {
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
    const flat = this.client.records.readBatch(asBuffer(letter.record));
    const destination = await this.destinationOf(letter, flat.entrance);
    if (destination === undefined) {
      const missing =
        letter.replayTo || !flat.entrance
          ? `output named "${letter.replayTo || letter.component}"`
          : `"${flat.entrance}" running`;
      return `the config has no ${missing}; name an output with --to`;
    }
    let reason: string | undefined;
    let isOver = false;
    const failAgain = (why: string): boolean => {
      reason ??= why;
      return !isOver;
    };
    const failures = await destination(reviveBatch(flat, { failAgain }));
    isOver = true;
    return failures ? firstError(failures).message : reason;
  }

  private destinationOf(letter: StoredLetter, entrance: string | undefined): Awaitable<Redeliver | undefined> {
    const { replayTo, stage, component } = letter;
    if (replayTo) return this.host.redeliver(replayTo);
    if (entrance !== undefined) return this.host.reprocess(entrance);
    return stage === 'output' ? this.host.redeliver(component) : this.host.resubmit;
  }
}
