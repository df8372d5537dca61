/** Reads each UDP datagram through a scanner on its own, so that the ends of two senders' messages are never joined. */
import type { Socket } from 'node:dgram';
import { once } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { untilAborted } from '../../core/base/clock.ts';
import { describeError } from '../../core/base/errors.ts';
import { Fifo } from '../../core/base/fifo.ts';
import { Notifier } from '../../core/base/notifier.ts';
import { MIB } from '../../core/base/units.ts';
import type { Context } from '../../core/component/context.ts';
import type { Input, Scanner } from '../../core/component/contracts.ts';
import { ignoreAck, type DeadLetter, type Transaction } from '../../core/component/transaction.ts';
import { Message, NO_METADATA, type Batch } from '../../core/message/message.ts';
import { PAGE_MESSAGES, transactionOf } from '../../formats/scan/scanning.ts';
import { formatAddress, type HostAndPort } from '../../runtime/net/address.ts';
import { udpSocketFor } from '../../runtime/net/dial.ts';
import { overflowReporter } from '../broker/inbox.ts';

const MOST_WAITING_BYTES = 32 * MIB;
/** What a datagram holds besides its content, roughly. */
const DATAGRAM_BYTES = 256;
/** Room for a burst while the event loop is busy. Linux gives no more than `net.core.rmem_max`. */
const KERNEL_BUFFER_BYTES = 4 * MIB;

export function datagramServer(
  { host = '0.0.0.0', port }: HostAndPort,
  scanner: Scanner,
  announce: (address: string) => Promise<void>,
  context: Pick<Context, 'log' | 'metrics' | 'health' | 'name'>,
): Input {
  const { log, name } = context;
  const waiting = new Fifo<Buffer>();
  const arrived = new Notifier();
  const reportOverflow = overflowReporter(context);
  let waitingBytes = 0;
  let socket: Socket | undefined;

  function receive(datagram: Buffer): void {
    if (waitingBytes >= MOST_WAITING_BYTES) return reportOverflow();
    waitingBytes += datagram.length + DATAGRAM_BYTES;
    waiting.push(datagram);
    arrived.notify();
  }

  async function nextPage(): Promise<Transaction> {
    const batches: Batch[] = [];
    const badRows: DeadLetter[] = [];
    while (waiting.length > 0 && batches.length < PAGE_MESSAGES) {
      const datagram = waiting.shift()!;
      waitingBytes -= datagram.length + DATAGRAM_BYTES;
      try {
        for await (const page of scanner.scan(only(datagram), { name: '', metadata: NO_METADATA })) {
          for (const batch of transactionOf(page, ignoreAck).batches) batches.push(batch);
          for (const row of page.badRows ?? []) badRows.push(row);
        }
      } catch (error) {
        const reason = `cannot read the datagram: ${describeError(error)}`;
        badRows.push({ batch: [Message.of(datagram)], reason, stage: 'input', component: name });
      }
    }
    return { batches, progress: badRows.length > 0 ? { positions: [], badRows } : undefined, ack: ignoreAck };
  }

  function close(): void {
    socket?.close();
    socket = undefined;
  }

  return {
    async connect() {
      const found = await udpSocketFor(host);
      socket = found.socket.on('message', receive);
      await once(socket.bind(port, found.address), 'listening');
      socket.on('error', (error) => log.limited.error(`Cannot receive: ${error.message}`));
      socket.setRecvBufferSize(KERNEL_BUFFER_BYTES);
      await announce(formatAddress(socket.address()));
    },
    async run(emit, signal) {
      while (!signal.aborted) {
        if (waiting.length === 0) await untilAborted(arrived.next(), signal);
        await nextTurn();
        await emit(await nextPage());
      }
      close();
      while (waiting.length > 0) void emit(await nextPage());
    },
    close,
  };
}

async function* only(chunk: Buffer): AsyncIterable<Buffer> {
  yield chunk;
}
