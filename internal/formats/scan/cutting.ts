/** The frame of every scanner that cuts messages off the front of what has arrived. */
import { isUtf8 } from 'node:buffer';
import { asBuffer, ByteWriter } from '../../core/base/bytes.ts';
import type { ScannedStream, Scanner } from '../../core/component/contracts.ts';
import type { DeadLetter } from '../../core/component/transaction.ts';
import type { Message } from '../../core/message/message.ts';

export interface Page {
  readonly messages: Message[];
  readonly badRows: DeadLetter[];
}

/**
 * Adds what `bytes` complete to the page, and returns how many it used. The rest come again, with more after them. A
 * view of the bytes stays valid, but keeps them all in memory. After a throw, the page so far is still delivered.
 */
export type Cut = (bytes: Buffer, final: boolean, page: Page) => number;

export function cuttingScanner(begin: (stream: ScannedStream) => Cut): Scanner {
  return {
    async *scan(chunks, stream) {
      const cut = begin(stream);
      let held = new ByteWriter(0);

      function* step(chunk: Buffer, final: boolean): Generator<Page> {
        const page: Page = { messages: [], badRows: [] };
        const direct = held.length === 0;
        if (!direct) held.bytes(chunk);
        const bytes = direct ? chunk : held.view();
        try {
          const used = cut(bytes, final, page);
          if (direct || used > 0) {
            held = new ByteWriter(0);
            held.bytes(bytes.subarray(used));
          }
        } finally {
          if (page.messages.length + page.badRows.length > 0) yield page;
        }
      }

      for await (const chunk of chunks) yield* step(asBuffer(chunk), false);
      yield* step(Buffer.alloc(0), true);
    },
  };
}

/** A copy of these bytes as a payload: text where that loses nothing, since most stages want text. */
export function payloadOf(bytes: Buffer): string | Buffer {
  return isUtf8(bytes) ? bytes.toString() : Buffer.from(bytes);
}
