/**
 * Sends again the dead letters that an operator has asked for. The request is stored, so it outlasts a restart. A letter
 * that goes back in ahead of the queue commits a mark with its rows, so that a crash does not make it go in twice.
 */
import type { Awaitable } from '../core/base/awaitable.ts';
import { asBuffer } from '../core/base/bytes.ts';
import { Notifier } from '../core/base/notifier.ts';
import type { StageContext, Counter } from '../core/component/context.ts';
import type { StoreHost } from '../core/component/contracts.ts';
import { firstError, type Emit, type Failures } from '../core/component/transaction.ts';
import type { KeptPage } from '../core/message/identity.ts';
import type { StoreClient } from './client.ts';
import type { StoredLetter } from './protocol.ts';
import type { SqliteStore } from './sqlite-store.ts';

const SENT_ON = '.replayed';

/** Told why the letter failed again, if it did. */
type Verdict = (reason: string | undefined) => void;

export class Replay {
  private readonly replayed: Counter;
  private readonly seated = new Map<number, KeptPage>();
  private settled: Promise<void> = Promise.resolve();

  constructor(
    private readonly store: Pick<SqliteStore, 'client' | 'custody' | 'positions' | 'commit'>,
    private readonly host: StoreHost,
    private readonly context: Pick<StageContext, 'log' | 'metrics' | 'ackWaits'>,
  ) {
    this.replayed = context.metrics.counter('buffer_dead_letters_replayed');
  }

  /** Resolves once each letter that is due now has been sent. It is settled once delivered and deleted, or failed again. */
  async run(): Promise<{ settled: Promise<void> }> {
    const pages: Promise<void>[] = [];
    // Once the file is closed or unusable, what is left stays due.
    const sent = this.settled.then(() => this.sendAll(pages)).catch(() => {});
    const settled = (this.settled = sent.then(() => this.context.ackWaits.during(Promise.all(pages))).then(() => {}));
    await sent;
    return { settled };
  }

  private get client(): StoreClient {
    return this.store.client;
  }

  private async sendAll(pages: Promise<void>[]): Promise<void> {
    const sentOn = await this.store.positions(SENT_ON);
    for (let after = 0; ;) {
      const letters = await this.client.call('letters', { replayDue: true }, after);
      if (letters.length === 0) return;
      after = letters.at(-1)!.id;
      const reasons = new Map<number, string | undefined>();
      const answered = new Notifier();
      for (const letter of letters) {
        if (sentOn.has(String(letter.id))) reasons.set(letter.id, undefined);
        else
          await this.send(letter, (reason) => {
            reasons.set(letter.id, reason);
            answered.notify();
          });
      }
      const allAnswered = answered.until(() => reasons.size === letters.length);
      pages.push(allAnswered.then(() => this.record(reasons)).catch(() => {}));
    }
  }

  private async record(reasons: ReadonlyMap<number, string | undefined>): Promise<void> {
    const delivered = [...reasons].flatMap(([id, reason]) => (reason === undefined ? id : []));
    const failed = [...reasons].flatMap(([id, reason]) => (reason === undefined ? [] : { id, reason }));
    await Promise.all([this.client.call('removeLetters', delivered), this.client.call('failedAgain', failed)]);
    const positions = delivered.map((id) => ({ source: SENT_ON, key: String(id), value: undefined }));
    void this.store.commit({ positions, badRows: [] });
    for (const id of reasons.keys()) {
      const page = this.seated.get(id);
      if (page && this.seated.delete(id)) this.store.custody!.release(page);
    }
    this.replayed.add(delivered.length);
    // One that went back in ahead of the queue may yet be refused, and is a new letter then.
    this.context.log.limited.info(`Replayed dead letters: ${delivered.length} sent on, ${failed.length} failed again`);
  }

  private async send(letter: StoredLetter, verdict: Verdict): Promise<void> {
    if (letter.damage !== undefined) return verdict(letter.damage);
    let reason: string | undefined;
    let isOver = false;
    const mark = [{ source: SENT_ON, key: String(letter.id), value: true }];
    const failAgain = (why: string): boolean => {
      reason ??= why;
      // It is told before the progress moves on.
      mark.length = 0;
      return !isOver;
    };
    const page = this.client.records.readPage(asBuffer(letter.record), { replay: { failAgain } });
    const entrance = letter.replayTo ? undefined : page.entrance;
    const isUnread = letter.stage === 'input' && !letter.replayTo && entrance === undefined;
    const reread = isUnread ? this.host.reread(letter.component, letter.reason) : undefined;
    const { table, corrected } = page.batches[0]?.[0]?.metadata ?? {};
    if (isUnread && !reread && table && !corrected) {
      return verdict(
        `the config has no input named "${letter.component}" to parse it; give the row as JSON with --payload`,
      );
    }
    const emit = reread ?? (await this.destinationOf(letter, entrance));
    if (emit === undefined) {
      const missing = entrance ? `"${entrance}" running` : `output named "${letter.replayTo || letter.component}"`;
      return verdict(`the config has no ${missing}; name an output with --to`);
    }
    const ack = (failures?: Failures): void => {
      isOver = true;
      verdict(failures ? firstError(failures).message : reason);
    };
    // As for a position, a memory buffer then holds the ack back until delivery.
    const progress = emit === this.host.resubmit || entrance || reread ? { positions: mark, badRows: [] } : undefined;
    const seated = this.store.custody?.seat(-letter.id, page);
    if (seated) this.seated.set(letter.id, seated.page);
    await emit({ batches: seated?.batches ?? page.batches, progress, ack });
  }

  private destinationOf({ replayTo, stage, component }: StoredLetter, entrance?: string): Awaitable<Emit | undefined> {
    if (entrance !== undefined) return this.host.reprocess(entrance);
    return replayTo || stage === 'output' ? this.host.redeliver(replayTo || component) : this.host.resubmit;
  }
}
