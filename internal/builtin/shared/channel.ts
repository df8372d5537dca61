import { aborted, untilAborted } from '../../core/base/clock.ts';
import { Notifier } from '../../core/base/notifier.ts';
import type { Context } from '../../core/component/context.ts';
import type { Emit } from '../../core/component/transaction.ts';

/** Joins the `inproc` outputs and inputs that have one name. Inputs take turns. */
export class Channel {
  private readonly readers: Emit[] = [];
  private readonly joined = new Notifier();
  private readonly writers = new Set<Pick<Context, 'stopping' | 'stopped'>>();
  private turn = 0;

  static named(name: string, context: Context): Channel {
    return context.shared(`inproc ${name}`, () => new Channel());
  }

  addWriter({ stopping, stopped }: Context): void {
    const writer = { stopping, stopped };
    this.writers.add(writer);
    stopped.addEventListener('abort', () => this.writers.delete(writer));
  }

  /** Resolves when the other streams that write here and are stopping have delivered what they held. */
  async writersDone(reader: Context): Promise<void> {
    const others = [...this.writers].filter(({ stopping }) => stopping.aborted && stopping !== reader.stopping);
    await untilAborted(Promise.all(others.map(({ stopped }) => aborted(stopped))), reader.stopped);
  }

  /** Returns what takes the reader off again. */
  join(reader: Emit): () => void {
    this.readers.push(reader);
    this.joined.notify();
    return () => void this.readers.splice(this.readers.indexOf(reader), 1);
  }

  /** Waits for there to be a reader, unless `signal` aborts. */
  async nextReader(signal: AbortSignal): Promise<Emit | undefined> {
    while (this.readers.length === 0 && !signal.aborted) await untilAborted(this.joined.next(), signal);
    return this.readers[this.turn++ % this.readers.length];
  }
}
