import { after, allOf } from '../../core/base/awaitable.ts';
import type { Receipt, ReceiptListener } from '../../core/component/contracts.ts';
import type { Ack, Failures } from '../../core/component/transaction.ts';
import type { Batch, Message } from '../../core/message/message.ts';

/** Acknowledges a transaction that went on in parts, once every part has been handed out and acknowledged. */
export class AckJoin implements Receipt {
  /** Starts at one, for `seal`. */
  private open = 1;
  private failures: Map<Message, Error> | undefined;
  private listeners: ReceiptListener[] | undefined;

  constructor(private readonly ack: Ack) {}

  listen(listener: ReceiptListener): void {
    (this.listeners ??= []).push(listener);
  }

  undo(sources: Batch): void {
    if (sources.length > 0) for (const listener of this.listeners ?? []) listener.undone(sources);
  }

  part(): Ack {
    this.open++;
    return this.settle;
  }

  /** There will be no more parts. */
  seal(): void {
    this.settle();
  }

  private readonly settle: Ack = (failures) => {
    if (failures) for (const [message, error] of failures) (this.failures ??= new Map()).set(message, error);
    if (--this.open > 0) return;
    if (this.listeners === undefined) return this.ack(this.failures);
    this.undo([...(this.failures?.keys() ?? [])]);
    void after(allOf(this.listeners.map((listener) => listener.settled())), () => this.ack(this.failures));
  };
}

/** Acknowledges transactions that went on as one, each with its own share of the failures. */
export function ackEach(
  parts: readonly { batches: readonly Batch[]; ack: Ack }[],
  failures: Failures | undefined,
): void {
  for (const { batches, ack } of parts) ack(failures && failuresAmong(batches, failures));
}

function failuresAmong(batches: readonly Batch[], failures: Failures): Failures | undefined {
  const failed = batches.flat().filter((message) => failures.has(message));
  return failed.length === 0 ? undefined : new Map(failed.map((message) => [message, failures.get(message)!]));
}
