import { Doubt, Refusal } from '../base/errors.ts';

/** A `Doubt` often passes by itself, or the config handles it and goes on. */
const GRACE_MS = 5_000;
/** How long the very first message may hold up the rest, while no request has worked. */
const FIRST_MESSAGE_MS = 60_000;

/**
 * Settles a processor's `Doubt`. No later message can show that the server works, since they all wait their turn. So
 * the last request that did work is made again: if it still does, and this one still does not, the message is at fault.
 */
export class Witness<Request> {
  private worked: Request | undefined;
  private doubtedSince: number | undefined;
  private hasPresumed = false;

  /** What `repeat` gives is thrown away. It should change as little on the server as it can. */
  constructor(private readonly repeat: (request: Request, signal: AbortSignal) => Promise<unknown>) {}

  ask<Answer>(request: Request, signal: AbortSignal, send: () => Promise<Answer>): Promise<Answer> {
    const note = (answer: Answer): Answer => {
      this.worked = request;
      this.doubtedSince = undefined;
      return answer;
    };
    return send().then(note, async (error: unknown) => {
      if (!(error instanceof Doubt) || !(await this.showsServerWorks(signal))) throw error;
      return send().then(note, (again: unknown) => {
        throw again instanceof Doubt ? new Refusal(again.message, { cause: again }) : again;
      });
    });
  }

  private async showsServerWorks(signal: AbortSignal): Promise<boolean> {
    this.doubtedSince ??= performance.now();
    const doubtedMs = performance.now() - this.doubtedSince;
    if (doubtedMs < (this.worked === undefined ? FIRST_MESSAGE_MS : GRACE_MS)) return false;
    // Only giving up on one message lets the next show whether the server works.
    if (this.worked === undefined) return !this.hasPresumed && (this.hasPresumed = true);
    return this.repeat(this.worked, signal).then(
      () => true,
      // A server that says that it has this one already works too.
      (error: unknown) => error instanceof Refusal,
    );
  }
}
