import { isUtf8 } from 'node:buffer';
import { Refusal } from '../../core/base/errors.ts';
import { KIB } from '../../core/base/units.ts';
import type { Scanner } from '../../core/component/contracts.ts';
import { Message } from '../../core/message/message.ts';
import type { Pattern } from '../../core/regex/pattern.ts';
import { tooLong } from '../csv/records.ts';
import { cuttingScanner, payloadOf } from './cutting.ts';

/** Once a message is this long, a new chunk is searched with only this much of what came before it. */
const LOOK_BACK = 16 * KIB;

const continuesCharacter = (byte: number | undefined): boolean => byte !== undefined && byte >> 6 === 0b10;

/** Starts a new message wherever the pattern matches. */
export function matchScanner(pattern: Pattern, limit: number, limitField: string): Scanner {
  return cuttingScanner(({ metadata }) => {
    let searched = 0;
    return (bytes, final, { messages }) => {
      let used = 0;
      const cutAt = (end: number): void => {
        if (end - used > limit) throw new Refusal(tooLong(limitField, limit));
        if (end > used) messages.push(Message.of(payloadOf(bytes.subarray(used, end)), metadata));
        used = end;
      };
      let from = searched > 2 * LOOK_BACK ? searched - LOOK_BACK : 0;
      while (from > 0 && continuesCharacter(bytes[from])) from++;
      for (const start of matchStarts(pattern, bytes.subarray(from), final)) cutAt(from + start);
      if (final || bytes.length - used > limit + LOOK_BACK) cutAt(bytes.length);
      searched = bytes.length - used;
      return used;
    };
  });
}

/** Leaves out a match at the very start and, unless the bytes are final, one that more bytes might undo. */
function matchStarts(pattern: Pattern, bytes: Buffer, final: boolean): number[] {
  const whole = final ? bytes : wholeCharacters(bytes);
  const encoding = isUtf8(whole) ? 'utf8' : 'latin1';
  const text = whole.toString(encoding);
  const starts: number[] = [];
  let index = 0;
  let offset = 0;
  pattern.each(text, (match) => {
    if (match.index === 0 || (!final && match.index + match[0]!.length === text.length)) return;
    offset += text.length === whole.length ? match.index - index : Buffer.byteLength(text.slice(index, match.index));
    index = match.index;
    starts.push(offset);
  });
  return starts;
}

/** Without a last character that may have been cut short. */
function wholeCharacters(bytes: Buffer): Buffer {
  let end = bytes.length;
  while (end > bytes.length - 3 && continuesCharacter(bytes[end - 1])) end--;
  return (bytes[end - 1] ?? 0) >= 0xc0 ? bytes.subarray(0, end - 1) : bytes;
}
