import { Doubt, Refusal } from '../base/errors.ts';

/** A `Doubt` often passes by itself, or the config handles it and goes on. */
const GRACE_MS = 5_000;

/**
 * Settles a processor's `Doubt`. No later message can show that the server works, since they all wait their turn. So
 * the last request that did work is made again: if it still does, and this one still does not, the message is at fault.
 */
export class Witness<Request> {
  private worked: Request | undefined;
  private doubtedSince: number | undefined;

  /** What `repeat` gives is thrown away. It should change as little on the server as it can. */
  constructor(private readonly repeat: (request: Request, signal: AbortSignal) => Promise<unknown>) {}

  async ask<Answer>(request: Request, signal: AbortSignal, send: () => Promise<Answer>): Promise<Answer> {
    const answer = await send().catch(async (error: unknown) => {
      if (!(error instanceof Doubt) || !(await this.showsServerWorks(signal))) throw error;
      return send().catch((again: unknown) => {
        throw again instanceof Doubt ? new Refusal(again.message, { cause: again }) : again;
      });
    });
    [this.worked, this.doubtedSince] = [request, undefined];
    return answer;
  }

  private async showsServerWorks(signal: AbortSignal): Promise<boolean> {
    this.doubtedSince ??= performance.now();
    if (this.worked === undefined || performance.now() - this.doubtedSince < GRACE_MS) return false;
    return this.repeat(this.worked, signal).then(
      () => true,
      // A server that says that it has this one already works too.
      (error: unknown) => error instanceof Refusal,
    );
  }
}
