import type { Logger } from '../../core/component/context.ts';
import type { Publication } from './packets.ts';

/**
 * An MQTT 3.1.1 broker sends its retained messages again for each SUBSCRIBE, also to a session that has had them. Only
 * those carry the retain flag; what is published to a standing subscription does not (MQTT-3.3.1-9). Leaving out the
 * SUBSCRIBE is no way out, since nothing tells which subscriptions a session has.
 */
export class RetainedRepeats {
  private isExpecting = false;
  /** An earlier connection ended amid the retained messages. The rest look like repeats, so all are let through. */
  private areSomeOwed = false;
  private hasSkipped = false;

  constructor(private readonly log: Logger) {}

  /** Call it before subscribing in a session that was resumed. */
  expect(): void {
    this.isExpecting = true;
  }

  /** Call it for each message, in the order of arrival. */
  recognize({ retain, dup }: Publication): boolean {
    if (!retain) return false;
    this.areSomeOwed ||= dup || !this.isExpecting;
    if (this.areSomeOwed) return false;
    if (!this.hasSkipped) this.log.info('Skipping the retained messages that the broker sends again to a kept session');
    this.hasSkipped = true;
    return true;
  }
}
