/** A second connection, for short questions about the others. All who ask while it is open share it. */
import { Patience } from '../../runtime/net/patience.ts';
import { socketsOf, type Connection, type Target } from './driver.ts';

const ANSWER_MS = 8_000;

/** `failed` includes a refusal to log in, which shows that the server can be reached. `unanswered` is not one byte. */
export type Outcome<T> = T | 'failed' | 'unanswered';

export class SideLine {
  private readonly turns: ((line: Outcome<Connection>) => Promise<void>)[] = [];

  constructor(private readonly target: Target) {}

  ask<T>(question: (line: Connection) => Promise<T>): Promise<Outcome<T>> {
    return new Promise((resolve) => {
      const turn = async (line: Outcome<Connection>): Promise<void> =>
        resolve(typeof line === 'string' ? line : await question(line));
      if (this.turns.push(turn) === 1) void this.serve();
    });
  }

  private async serve(): Promise<void> {
    let line: Connection | undefined;
    // The wait that is in question has had the time for its upload, so that must not count here again.
    const promptly = (work: () => Promise<void>): Promise<void> =>
      new Patience().within({ sockets: () => socketsOf(line!), limitMs: ANSWER_MS }, work);
    try {
      line = await this.target.connection({ readOnly: true, timeoutMs: ANSWER_MS });
      await promptly(() => line!.open());
      for (; this.turns.length > 0; this.turns.shift()) await promptly(() => this.turns[0]!(line!));
    } catch {
      for (const turn of this.turns.splice(0)) void turn(line?.socket?.bytesRead ? 'failed' : 'unanswered');
    }
    void line?.close();
  }
}
