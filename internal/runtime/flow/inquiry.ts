/**
 * A server that turns a row down cannot be trusted to say whether the row is bad or its table is broken. This finds out.
 * The row is at fault if the destination takes another, the witness, and still refuses this one. While there is no
 * witness, the rows wait as in any outage.
 */
import { Backoff } from '../../core/base/backoff.ts';
import { Doubt, Objection, Refusal, type Suspicion } from '../../core/base/errors.ts';
import { firstError, type Failures } from '../../core/component/transaction.ts';
import type { Message } from '../../core/message/message.ts';
import type { WriteQueue } from './write-queue.ts';

/** A `Doubt` often passes by itself. For this long the row is only tried again, so that nothing overtakes it. */
const GRACE_MS = 5_000;
/** A kind of `Doubt` that was a row's fault so recently gets no grace. */
const KNOWN_MS = 60_000;
/** A server that fails at random must not have its bad luck taken for a bad row. */
const RECHECKS = 3;
/** The share of an outage that is spent on sending later rows. One of them may be the first to find it over. */
const LOOKING_SHARE = 0.02;
/** Fewer refusals in a row than this do not suggest a broken destination. */
const LONG_RUN = 20;
/** How long the last few rows of a job wait for a `Doubt` to pass. */
const LAST_ROWS_MS = 30_000;
const VERDICTS_AT_ONCE = 256;

/** Gives the error, or nothing if the destination took the row. */
type Try = (message: Message) => Promise<Error | undefined>;

/** What an inquiry needs of whoever has the queue. */
export interface Trials {
  /** Writes one row, which stays in the queue. */
  readonly write: Try;
  /** Gives a way to try a row without storing it, if there is one just now. */
  rehearsal?(): Promise<Try | undefined>;
  /** Rehearses a row that the destination took before this run. */
  rehearseStored?(): Promise<Error | undefined> | undefined;
  /** Takes rows out of the queue, as delivered or as refused. */
  delivered(message: Message): void;
  refused(refusals: Failures): Promise<void>;
  failing?(error: Error): void;
  /** `waiting`: more rows come only after these, if ever. `unknown`: the source may be waiting for them too. */
  supply(): 'flowing' | 'waiting' | 'unknown' | 'stopping';
}

export function isSuspicion(error: unknown): error is Suspicion {
  return error instanceof Objection || error instanceof Doubt;
}

/** An outage that cut an inquiry short. */
class Interruption {
  constructor(readonly error: Error) {}
}

/** One look at the rows that are waiting. */
interface Round {
  readonly rows: readonly Message[];
  /** What the destination has said to rows in this round. */
  readonly answers: Map<Message, Error>;
  /** One that it has really taken. It is still in the queue. */
  witness?: Message;
}

export class Inquiry {
  /** The last row that the destination took. */
  accepted: Message | undefined;
  private known: { readonly kind: string; readonly at: number } | undefined;
  /** When rows last had to wait for want of a witness. */
  private waitedAt = -Infinity;
  /** The rows behind the first that were sent and turned down, with the one that was tried longest ago first. */
  private readonly tried = new Set<Message>();

  constructor(
    private readonly queue: WriteQueue,
    private readonly signal: AbortSignal,
    private readonly trials: Trials,
  ) {}

  /**
   * Lasts until the first row of the queue has been delivered or refused. `failures` are those of the last write, which
   * start with that row's, and `witnessed` of them came before a row that was taken. Returns the error of an outage, if one
   * came in between.
   */
  async run(failures: Failures, witnessed: number): Promise<Error | undefined> {
    try {
      await this.decide(failures, witnessed);
      return undefined;
    } catch (thrown) {
      if (thrown instanceof Interruption) return thrown.error;
      throw thrown;
    } finally {
      this.queue.lookAhead(false);
      this.tried.clear();
    }
  }

  private async decide(failures: Failures, witnessedAlready: number): Promise<void> {
    const first = firstError(failures) as Suspicion;
    // Behind a `Doubt`, rows may have failed without being sent.
    const objections = [...failures].filter(([, error], place) => place > 0 && error instanceof Objection);
    for (const [row] of objections) this.tried.add(row);
    const began = performance.now();
    const backoff = new Backoff();
    const isKnown = this.known?.kind === first.kind && began - this.known.at < KNOWN_MS;
    const rehearse = await this.trials.rehearsal?.();
    const isSure = first instanceof Objection || isKnown;
    for (let error = first, waitedMs = 0; !this.signal.aborted;) {
      const rows = [...this.queue.messages()];
      const round: Round = { rows, answers: new Map([[rows[0]!, error], ...objections.splice(0)]) };
      const lastedMs = performance.now() - began;
      if (isSure || rehearse || lastedMs >= GRACE_MS) {
        const witnessed =
          witnessedAlready ||
          (await (rehearse ? this.rehearseLater(rows, rehearse) : this.sendLater(round, isSure ? Infinity : waitedMs)));
        // The witness may have come just after a repair, which only another try of the first row shows.
        const isPlain = error instanceof Objection && witnessed === 1 && began - this.waitedAt > KNOWN_MS;
        if (witnessed > 0) return this.convict(round, witnessed, isPlain ? 0 : isSure ? 1 : RECHECKS);
        // So may the rehearsal of a row that it took before.
        if (await this.presumesGuilt(error, rows, rehearse, lastedMs))
          return this.convict(round, rows.length, rehearse ? 1 : 0);
        this.queue.lookAhead(true);
      }
      this.trials.failing?.(error);
      const before = (this.waitedAt = performance.now());
      await backoff.wait(this.signal);
      waitedMs = performance.now() - before;
      const answer = await this.send(rows[0]!);
      if (!isSuspicion(answer)) return answer && this.trials.refused(new Map([[rows[0]!, answer]]));
      error = answer;
    }
  }

  /** Gives the place of a witness, or 0. Nothing is stored, so it can skip to the end of a long run and keep the order. */
  private async rehearseLater(rows: readonly Message[], rehearse: Try): Promise<number> {
    const last = rows.length - 1;
    for (let step = 1; step < 2 * last; step *= 2) {
      const place = Math.min(step, last);
      if (checked(await rehearse(rows[place]!)) === undefined) return place;
    }
    return 0;
  }

  /** The same by real writes. Each row gets its turn, so that a witness overtakes none but those that were refused. */
  private async sendLater(round: Round, waitedMs: number): Promise<number> {
    const { rows, answers } = round;
    const end = performance.now() + waitedMs * LOOKING_SHARE;
    const untried = rows.slice(1).filter((row) => !this.tried.has(row));
    // The first row may be bad, and the others only the victims of a fault that is over.
    const [longestAgo] = this.tried;
    for (const row of untried.length > 0 || !longestAgo || answers.has(longestAgo) ? untried : [longestAgo]) {
      const answer = checked(await this.trials.write(row));
      if (answer === undefined) {
        round.witness = row;
        return Math.max(1, rows.indexOf(row));
      }
      answers.set(row, answer);
      this.tried.delete(row);
      this.tried.add(row);
      if (this.tried.size === LONG_RUN) this.trials.failing?.(answer);
      if (performance.now() > end) break;
    }
    return 0;
  }

  /** Whether to go by the server's own word, though no later row is a witness. */
  private async presumesGuilt(
    error: Suspicion,
    rows: readonly Message[],
    rehearse: Try | undefined,
    lastedMs: number,
  ): Promise<boolean> {
    const { accepted, queue } = this;
    const supply = this.trials.supply();
    const areFew = rows.length < LONG_RUN && !queue.isBacklogged;
    if (supply === 'stopping') return error instanceof Objection && areFew;
    if (error instanceof Doubt) {
      if (supply !== 'waiting' || !areFew || accepted === undefined || lastedMs < LAST_ROWS_MS) return false;
      // Only once in an outage, or a source that sends one row at a time would have them all set aside.
      this.accepted = undefined;
      return true;
    }
    if (rehearse) {
      const answer = accepted ? checked(await rehearse(accepted)) : await this.trials.rehearseStored?.();
      const hasChanged = answer instanceof Objection && answer.kind === error.kind;
      if (hasChanged || accepted) return !hasChanged || (supply === 'waiting' && areFew);
    }
    return areFew || supply !== 'flowing' || queue.isLookAheadFull;
  }

  /** Refuses the first `count` rows, up to one that the destination takes. The first has `rechecks` more chances. */
  private async convict({ rows, answers, witness }: Round, count: number, rechecks: number): Promise<void> {
    for (let left = rechecks; left > 0; left--) {
      const answer = await this.send(rows[0]!);
      // The witness came too early, then. It is sent again in its turn, so that no older row has the last word.
      if (answer === undefined) return;
      answers.set(rows[0]!, answer);
    }
    if (witness) this.trials.delivered(witness);
    const first = answers.get(rows[0]!);
    if (first instanceof Doubt) this.known = { kind: first.kind, at: performance.now() };
    let verdicts = new Map<Message, Error>();
    try {
      for (const row of new Set(rows.slice(0, count))) {
        const answer = answers.get(row) ?? (await this.send(row));
        if (answer === undefined) return;
        verdicts.set(row, answer instanceof Refusal ? answer : new Refusal(answer.message));
        if (verdicts.size < VERDICTS_AT_ONCE) continue;
        await this.trials.refused(verdicts);
        verdicts = new Map();
      }
    } finally {
      if (verdicts.size > 0) await this.trials.refused(verdicts);
    }
  }

  private async send(row: Message): Promise<Error | undefined> {
    const answer = checked(await this.trials.write(row));
    if (answer === undefined) this.trials.delivered(row);
    return answer;
  }
}

function checked(answer: Error | undefined): Error | undefined {
  if (answer === undefined || answer instanceof Refusal || answer instanceof Doubt) return answer;
  throw new Interruption(answer);
}
