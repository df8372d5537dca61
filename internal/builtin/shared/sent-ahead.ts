import { hash } from 'node:crypto';
import type { SourcePositions } from '../../core/component/context.ts';
import type { Position } from '../../core/component/transaction.ts';
import { jsonText } from '../../core/message/json-write.ts';
import type { Batch, Message } from '../../core/message/message.ts';

const KEY = '.sent';

/**
 * The messages that were sent from a page whose rest was not. A source stores its position a page at a time, so it
 * offers them again in the next run. Should this record be lost, they are only repeated.
 */
export class SentAhead {
  private readonly counts = new Map<string, number>();
  private page: string[] = [];

  constructor(private readonly positions: SourcePositions) {}

  get any(): boolean {
    return this.counts.size > 0;
  }

  async load(): Promise<void> {
    const stored = (await this.positions.load()).get(KEY) ?? [];
    for (const [mark, count] of stored as [string, number][]) this.counts.set(mark, count);
  }

  /** Notes messages that were sent from the current page, which may come in several pieces. */
  note(messages: Batch): void {
    for (const message of messages) this.page.push(markOf(message));
  }

  endPage(hasLeftRows: boolean): void {
    if (hasLeftRows) for (const mark of this.page) this.counts.set(mark, (this.counts.get(mark) ?? 0) + 1);
    this.page = [];
  }

  /** Whether this is one of them. Each answers for one message only. */
  take(message: Message): boolean {
    const mark = markOf(message);
    const count = this.counts.get(mark) ?? 0;
    if (count > 1) this.counts.set(mark, count - 1);
    else this.counts.delete(mark);
    return count > 0;
  }

  position(): Position {
    return this.any ? this.positions.put(KEY, [...this.counts]) : this.positions.remove(KEY);
  }
}

function markOf(message: Message): string {
  const content = message.identity.name ?? Buffer.concat([Buffer.from(jsonText(message.metadata)), message.bytes]);
  return hash('sha256', content, 'base64').slice(0, 16);
}
