import type { Scanner } from '../../internal/core/component/contracts.ts';
import type { Message } from '../../internal/core/message/message.ts';

/** Everything that a scanner makes of `content`, given to it in chunks of `chunkSize` bytes. */
export async function scanAll(scanner: Scanner, content: string | Uint8Array, chunkSize = Infinity, name = '') {
  const bytes = Buffer.from(content);
  async function* chunks() {
    for (let at = 0; at < bytes.length; at += chunkSize) yield bytes.subarray(at, at + chunkSize);
  }
  const messages: Message[] = [];
  const badRows: string[] = [];
  let error: string | undefined;
  try {
    for await (const page of scanner.scan(chunks(), { name, metadata: {} })) {
      for (const message of page.messages) messages.push(message);
      for (const {
        batch: [message],
        reason,
      } of page.badRows ?? [])
        badRows.push(`${message.text} → ${reason}`);
    }
  } catch (thrown) {
    error = (thrown as Error).message;
  }
  return { messages, texts: messages.map((message) => message.text), badRows, error };
}
