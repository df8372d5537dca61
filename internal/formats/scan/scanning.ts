/** What an input needs to read a stream of bytes through a scanner: its config fields, and pages as transactions. */
import { z } from 'zod';
import type { Context } from '../../core/component/context.ts';
import type { ScannedPage, Scanner } from '../../core/component/contracts.ts';
import { childScanner } from '../../core/component/fields.ts';
import type { Ack, Emit, Transaction } from '../../core/component/transaction.ts';
import { inBatches, type Batch, type Message } from '../../core/message/message.ts';
import { codecScanner } from './codec.ts';
import { DEFAULT_LINE_LIMIT } from './lines.ts';

/** Spread these into an input's config, and pass the config to `scannerOf`. */
export const scannerFields = {
  scanner: childScanner.optional().describe('How the bytes are cut into messages. The default is `lines`.'),
  codec: z.string().optional().describe('The older way to name a scanner, such as `gzip/csv`. If set, it is used.'),
  max_buffer: z.int().min(1).default(DEFAULT_LINE_LIMIT).describe('The longest line under `codec`, in bytes.'),
};

export function scannerOf(
  { scanner, codec, max_buffer }: z.output<z.ZodObject<typeof scannerFields>>,
  context: Pick<Context, 'scanner' | 'name'>,
): Scanner {
  return scanner && !codec ? context.scanner(scanner) : codecScanner(codec || 'lines', max_buffer, context.name);
}

export const PAGE_MESSAGES = 1000;

/** A page as one transaction, in which each message is a batch of its own unless the scanner grouped them. */
export function transactionOf({ messages, badRows, together }: ScannedPage, ack: Ack): Transaction {
  const batches = together ? [messages] : inBatches(messages, 1);
  return { batches, progress: badRows?.length ? { positions: [], badRows } : undefined, ack };
}

export interface Emitting {
  readonly emit: Emit;
  readonly signal: AbortSignal;
  /** Gives the ack of each transaction, just before it is emitted. */
  readonly nextAck: (transaction: Omit<Transaction, 'ack'>) => Ack;
  /** Messages in a batch. Above 1, a partial batch waits for the next page or the end. */
  readonly batchSize?: number;
}

/** Emits pages until they end or `signal` aborts. If they throw, everything before that has been emitted. */
export async function emitPages(pages: AsyncIterable<ScannedPage>, to: Emitting): Promise<void> {
  const { emit, signal, nextAck, batchSize = 1 } = to;
  const held: Message[] = [];

  async function send(batches: readonly Batch[], badRows: ScannedPage['badRows']): Promise<void> {
    // Equal shares, so that a page slightly over the size leaves no tiny transaction behind.
    const shares = Math.max(1, Math.round((batches.length * (batches[0]?.length ?? 0)) / PAGE_MESSAGES));
    const share = Math.ceil(batches.length / shares);
    let progress = badRows?.length ? { positions: [], badRows } : undefined;
    for (let start = 0; start < batches.length || progress; start += share, progress = undefined) {
      const content = { batches: batches.slice(start, start + share), progress };
      await emit({ ...content, ack: nextAck(content) });
    }
  }

  try {
    for await (const { messages, badRows, together } of pages) {
      if (together || batchSize === 1) {
        await send(together ? [messages] : inBatches(messages, 1), badRows);
      } else {
        for (const message of messages) held.push(message);
        await send(inBatches(held.splice(0, held.length - (held.length % batchSize)), batchSize), badRows);
      }
      if (signal.aborted) break;
    }
  } finally {
    if (held.length > 0) await send([held], undefined);
  }
}
