import type { Message } from '../../core/message/message.ts';
import { LAST_PACKET_ID } from './packets.ts';

export interface Sent {
  readonly id: number;
  readonly message: Message;
  readonly bytes: number;
}

/** The messages of one connection that have no answer yet, by packet id. Arrays cost less for each than a map does. */
export class Unanswered {
  count = 0;
  lastId = 0;
  private readonly messages: (Message | undefined)[] = [undefined];
  private readonly sizes = new Uint32Array(LAST_PACKET_ID + 1);

  freeId(): number {
    let id = this.lastId;
    do id = (id % LAST_PACKET_ID) + 1;
    while (this.sizes[id] !== 0);
    return id;
  }

  add(id: number, message: Message, bytes: number): void {
    this.messages[id] = message;
    this.sizes[id] = bytes;
    this.lastId = id;
    this.count++;
  }

  /** Gives the size of its packet, or 0 for an id that is not in use. */
  remove(id: number): number {
    const bytes = this.sizes[id]!;
    if (bytes === 0) return 0;
    this.messages[id] = undefined;
    this.sizes[id] = 0;
    this.count--;
    return bytes;
  }

  oldestFirst(): Sent[] {
    const all = this.messages.flatMap((message, id) => (message ? { id, message, bytes: this.sizes[id]! } : []));
    return [...all.filter(({ id }) => id > this.lastId), ...all.filter(({ id }) => id <= this.lastId)];
  }
}
