/** Scanners that pay no heed to what the bytes are. */
import { Refusal } from '../../core/base/errors.ts';
import { MIB } from '../../core/base/units.ts';
import type { Scanner } from '../../core/component/contracts.ts';
import { Message } from '../../core/message/message.ts';
import { cuttingScanner } from './cutting.ts';

export const DEFAULT_WHOLE_LIMIT = 512 * MIB;

export function wholeScanner(limit: number = DEFAULT_WHOLE_LIMIT): Scanner {
  return {
    async *scan(chunks, { metadata }) {
      const pieces: Uint8Array[] = [];
      let size = 0;
      for await (const chunk of chunks) {
        size += chunk.length;
        if (size > limit) throw new Refusal(`it is larger than the to_the_end scanner's max_size (${limit} bytes)`);
        pieces.push(chunk);
      }
      yield { messages: [Message.of(Buffer.concat(pieces.splice(0), size), metadata)] };
    },
  };
}

export function chunkScanner(size: number): Scanner {
  return cuttingScanner(({ metadata }) => (bytes, final, { messages }) => {
    const used = final ? bytes.length : bytes.length - (bytes.length % size);
    const copy = Buffer.from(bytes.subarray(0, used));
    for (let start = 0; start < used; start += size) {
      messages.push(Message.of(copy.subarray(start, start + size), metadata));
    }
    return used;
  });
}
