import { untilAborted } from '../../core/base/clock.ts';
import { Notifier } from '../../core/base/notifier.ts';
import type { Emit } from '../../core/component/transaction.ts';

/** The starts of the lists of processors in one process, by name: where a replay sends dead letters back in. */
export class Entrances {
  /** Undefined for one that is not running yet, such as that of a later input in a `sequence`. */
  private readonly byName = new Map<string, { emit?: Emit; readonly closed: AbortSignal }>();
  private readonly opened = new Notifier();

  /** Returns what opens it. It takes nothing more once `closed` aborts. */
  declare(name: string, closed: AbortSignal): (emit: Emit) => void {
    const entrance: { emit?: Emit; closed: AbortSignal } = { closed };
    this.byName.set(name, entrance);
    return (emit) => {
      entrance.emit = emit;
      this.opened.notify();
    };
  }

  async find(name: string): Promise<Emit | undefined> {
    for (let entrance = this.byName.get(name); entrance && !entrance.closed.aborted; entrance = this.byName.get(name)) {
      if (entrance.emit) return entrance.emit;
      await untilAborted(this.opened.next(), entrance.closed);
    }
    return undefined;
  }
}
