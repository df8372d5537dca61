import type { Socket } from 'node:net';
import { addAbortSignal } from 'node:stream';
import type { Scanner } from '../../core/component/contracts.ts';
import { ignoreAck, type Emit } from '../../core/component/transaction.ts';
import { NO_METADATA } from '../../core/message/message.ts';
import { emitPages } from '../../formats/scan/scanning.ts';

/** Emits what arrives until the other end closes. A message that a broken connection or `signal` cuts short is dropped. */
export async function readSocket(socket: Socket, scanner: Scanner, emit: Emit, signal: AbortSignal): Promise<void> {
  const pages = scanner.scan(addAbortSignal(signal, socket), { name: '', metadata: NO_METADATA });
  try {
    await emitPages(pages, { emit, signal, nextAck: () => ignoreAck });
  } finally {
    socket.destroy();
  }
}
