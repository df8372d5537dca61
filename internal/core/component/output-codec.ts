import { z } from 'zod';
import { ByteWriter } from '../base/bytes.ts';
import type { Batch, Message } from '../message/message.ts';

/** How messages are laid end to end in a stream of bytes. */
export interface OutputCodec {
  /** Whether each message replaces a file's contents, where others are appended. */
  readonly replaces: boolean;
  /** What each message ends with; may be empty. */
  readonly ending: Buffer;
  /** Throws a `Refusal` for a value that JSON cannot hold. */
  write(out: ByteWriter, message: Message): void;
}

export const outputCodec = z
  .string()
  .regex(/^(lines|append|all-bytes|delim:.+)$/s, 'expected lines, append, all-bytes or delim:TEXT')
  .transform((name): OutputCodec => {
    const ending = Buffer.from(name === 'lines' ? '\n' : name.startsWith('delim:') ? name.slice('delim:'.length) : '');
    return { replaces: name === 'all-bytes', ending, write: (out, message) => writeEnded(out, message, ending) };
  })
  .prefault('lines')
  .describe(
    '`lines` ends each message with a line break and `delim:TEXT` with that text, unless it has one already. `append` adds nothing. With `all-bytes`, each message replaces the file.',
  );

function writeEnded(out: ByteWriter, message: Message, ending: Buffer): void {
  const start = out.length;
  message.writeTo(out);
  const tail = out.length - ending.length;
  let ended = tail >= start;
  for (let index = 0; ended && index < ending.length; index++) ended = out.buffer[tail + index] === ending[index];
  if (!ended) for (let index = 0; index < ending.length; index++) out.byte(ending[index]!);
}

/** The bytes of one write. They share `out`'s memory, so they are valid until it is used again. */
export function encodeBatches(
  codec: OutputCodec,
  batches: readonly Batch[],
  out: ByteWriter = new ByteWriter(),
): Buffer {
  out.length = 0;
  for (const batch of batches) for (const message of batch) codec.write(out, message);
  return out.view();
}
