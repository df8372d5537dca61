import { Backoff } from '../../core/base/backoff.ts';
import type { Logger } from '../../core/component/context.ts';
import type { Failed, Fault } from '../../core/message/fault.ts';

/** The processors of one stream that are waiting for a server. */
export class Outages {
  private readonly waits = new Set<{ cause: Failed }>();

  constructor(
    private readonly log: Logger,
    private readonly stopped: AbortSignal,
  ) {}

  /** One for each processor. */
  get causes(): Failed[] {
    return [...new Map([...this.waits].map(({ cause }) => [cause.source?.path, cause])).values()];
  }

  at(path: string | undefined): Failed | undefined {
    for (const { cause } of this.waits) if (cause.source?.path === path) return cause;
    return undefined;
  }

  readonly waitOut = async (outage: Fault, attempt: () => Promise<Fault | undefined>): Promise<void> => {
    const wait = { cause: outage.cause };
    this.waits.add(wait);
    const backoff = new Backoff();
    for (let last: Fault | undefined = outage; last; last = await attempt()) {
      wait.cause = last.cause;
      await backoff.wait(this.stopped);
      if (this.stopped.aborted) return;
    }
    this.waits.delete(wait);
    const { label, path } = wait.cause.source ?? {};
    if (this.at(path) === undefined) this.log.limited.info('Working again', { label, path });
  };
}
