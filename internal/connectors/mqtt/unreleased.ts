import type { Message } from '../../core/message/message.ts';

interface Received {
  readonly message: Message;
  readonly qos: number;
  readonly id: number;
}

/**
 * The QoS 2 messages that have entered the pipeline, until the broker releases their ids. It sends them again after a lost
 * connection, and they must not be delivered again (MQTT-4.3.3-10).
 */
export class Unreleased<R extends Received> {
  private readonly byId = new Map<number, R>();

  add(page: readonly R[]): void {
    for (const received of page) if (received.qos === 2) this.byId.set(received.id, received);
  }

  /** A broker that restarted from an old copy of its state may give the id to another message, so that is not enough. */
  originalOf({ message, qos, id }: R): R | undefined {
    const known = qos === 2 ? this.byId.get(id) : undefined;
    const isSame =
      known?.message.metadata.mqtt_topic === message.metadata.mqtt_topic && known?.message.bytes.equals(message.bytes);
    return isSame ? known : undefined;
  }

  release(id: number): void {
    this.byId.delete(id);
  }

  clear(): void {
    this.byId.clear();
  }
}
