import { Backoff } from '../../core/base/backoff.ts';
import type { Health } from '../../core/component/health.ts';
import type { ErrorSource, Failed, Fault } from '../../core/message/fault.ts';
import { kindOf } from '../health/error-kinds.ts';

/** The processors of one stream that are waiting for a server. */
export class Outages {
  private readonly waits = new Set<{ cause: Failed }>();

  constructor(
    private readonly healthOf: (source: ErrorSource | undefined) => Health,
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
    const affected = new Set<Failed['source']>();
    for (let last: Fault | undefined = outage; last; last = await attempt()) {
      // An attempt that the stop has cut short says nothing about the server.
      if (this.stopped.aborted && last !== outage) return;
      const { source, reason } = (wait.cause = last.cause);
      affected.add(source);
      this.healthOf(source).raise(this, { health: 'failing', ...kindOf(reason), detail: 'Rows wait for its server' });
      await backoff.wait(this.stopped);
      if (this.stopped.aborted) return;
    }
    this.waits.delete(wait);
    for (const source of affected)
      if (this.at(source?.path) === undefined) this.healthOf(source).clear(this, 'Working again');
  };
}
