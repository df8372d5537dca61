import { untilAborted } from '../../core/base/clock.ts';
import type { Source } from '../../core/component/contracts.ts';
import type { Emit } from '../../core/component/transaction.ts';

/** An input that several parts of a config name. It is read once, for whichever of them runs first. */
export class SharedInput {
  private next: Source | undefined;
  private readonly started: Source[] = [];
  private reading: Promise<void> | undefined;
  private hasEnded = false;
  private users = 0;

  constructor(private readonly build: () => Source) {
    this.next = build();
  }

  use(): Source {
    // With all earlier users closed, this one is a restart.
    if (this.users++ === 0) this.hasEnded = false;
    return {
      run: (emit, signal) => this.run(emit, signal),
      close: async () => {
        if (--this.users === 0) await Promise.all(this.started.splice(0).map((source) => source.close()));
      },
    };
  }

  /** If the user that was reading stops before the input has ended, the next one opens it anew. */
  private async run(emit: Emit, signal: AbortSignal): Promise<void> {
    while (this.reading && !signal.aborted) await untilAborted(this.reading, signal);
    if (this.hasEnded || signal.aborted) return;
    const source = this.next ?? this.build();
    this.next = undefined;
    this.started.push(source);
    await (this.reading = source.run(emit, signal).finally(() => {
      this.hasEnded = !signal.aborted;
      this.reading = undefined;
    }));
  }
}
