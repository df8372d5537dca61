/**
 * Before MQTT 5, hanging up is a broker's only way to turn a message down. Under any version it also hangs up on a client
 * whose packet takes longer than the keepalive allows. This tells both from a link that broke, by when they happen.
 */
import { Doubt } from '../../core/base/errors.ts';
import type { Logger } from '../../core/component/context.ts';
import type { Message } from '../../core/message/message.ts';
import { Disconnected, type MqttConnection } from './connection.ts';
import { FAULTS_OF_THE_MESSAGE, KEEPALIVE_TIMEOUT, NOT_AUTHORIZED } from './packets.ts';
import type { Sent } from './unanswered.ts';

/** How long a broker may take to hang up on a packet's header, beside the round trip. */
const AT_ONCE_MS = 1_000;
/** A keepalive is never made longer than a packet needs at this many bytes a second. */
const SLOWEST_RATE = 1_000;
const LONGEST_KEEPALIVE = 65_535;

/** What the lost connections of one output have shown. */
export class HangUps {
  /** What the next connection asks for, in seconds. */
  keepalive: number;
  private acceptedKeepalive: number;
  private largestTaken = 0;
  /** Those that were in flight at a sudden hang-up, and those that have given more cause than that. */
  private readonly involved = new WeakSet<Message>();
  private readonly suspects = new WeakSet<Message>();

  constructor(
    keepalive: number,
    private readonly log: Logger,
  ) {
    this.keepalive = this.acceptedKeepalive = keepalive;
  }

  taken(bytes: number): void {
    if (bytes > this.largestTaken) this.largestTaken = bytes;
  }

  /** Such a message must be sent alone, since a hang-up can destroy the answers to those ahead of it. */
  isSuspect(message: Message): boolean {
    return this.suspects.has(message);
  }

  /** A broker may have a limit on the keepalive, and turn away a client that asks for more. */
  turnedAway(): void {
    this.keepalive = (this.keepalive + this.acceptedKeepalive) >> 1;
  }

  /** Gives a `Doubt` about the first of `unanswered` if the broker may have hung up on it, `quietMs` after its turn came. */
  explain(error: Error, connection: MqttConnection, unanswered: readonly Sent[], quietMs: number): Doubt | undefined {
    const [first] = unanswered;
    if (first === undefined) return undefined;
    const stated = error instanceof Disconnected ? statedDoubt(error, connection) : undefined;
    if (stated !== undefined) {
      for (const { message } of unanswered) this.suspects.add(message);
      return stated;
    }
    // A ping may have been nearly due as the upload began, so a broker can run out of patience well within a keepalive.
    if (quietMs >= 500 * this.keepalive) this.lengthenKeepalive(unanswered);
    if (error instanceof Disconnected || quietMs > 2 * connection.handshakeMs + AT_ONCE_MS) return undefined;

    const isOdd = ({ message, bytes }: Sent): boolean => bytes > this.largestTaken || this.involved.has(message);
    const upToLastOdd = unanswered.slice(0, unanswered.findLastIndex(isOdd) + 1);
    const doubt = isOdd(first) ? this.doubtAbout(first) : undefined;
    for (const { message } of upToLastOdd) this.suspects.add(message);
    for (const { message } of unanswered) this.involved.add(message);
    return doubt;
  }

  private lengthenKeepalive(unanswered: readonly Sent[]): void {
    const bytes = unanswered.reduce((most, sent) => Math.max(most, sent.bytes), 0);
    const longer = Math.min(4 * this.keepalive, Math.ceil(bytes / SLOWEST_RATE), LONGEST_KEEPALIVE);
    if (longer <= this.keepalive) return;
    this.log.info(
      `Asking for a keepalive of ${longer}s, since the connection ended while ${bytes} bytes were on the way`,
    );
    [this.acceptedKeepalive, this.keepalive] = [this.keepalive, longer];
  }

  private doubtAbout({ bytes }: Sent): Doubt {
    const cause =
      this.largestTaken > 0 && bytes > this.largestTaken
        ? `a message of ${bytes} bytes, which may be too large: the largest that it has taken had ${this.largestTaken}`
        : 'a message; it may not allow its size, its topic, or the setting of qos or retained';
    return new Doubt(`the broker hung up on ${cause}`, 'hang-up');
  }
}

/** For an MQTT 5 broker whose reason to disconnect points at a message, though not at which. */
function statedDoubt({ reason, message }: Disconnected, { limits }: MqttConnection): Doubt | undefined {
  if (reason === KEEPALIVE_TIMEOUT && limits.serverKeepAlive !== undefined)
    return new Doubt("the message takes longer to send than the broker's own keepalive allows", 'keepalive');
  return FAULTS_OF_THE_MESSAGE.has(reason) || reason === NOT_AUTHORIZED
    ? new Doubt(message, String(reason))
    : undefined;
}
