/** One connection to an MQTT broker: the handshake, pings and the goodbye. */
import { once } from 'node:events';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { IConnackPacket, IConnectPacket, Packet } from 'mqtt-packet';
import { ByteWriter } from '../../core/base/bytes.ts';
import { asError, ExpectedError } from '../../core/base/errors.ts';
import { politely, within } from '../broker/dial.ts';
import { describeReason, encode, PacketReader, type PacketHandler, type Version } from './packets.ts';
import type { Transport } from './transport.ts';

/** A kept session's messages follow the handshake at once, so the listener is there from the start. */
export interface Listener extends Partial<Omit<PacketHandler, 'other'>> {
  lost(error: Error): void;
}

export type Listen = (connection: MqttConnection) => Listener;

const PINGREQ = Buffer.of(0xc0, 0);
const DISCONNECT = Buffer.of(0xe0, 0);

/** The share of the keepalive after which a ping is sent, so that a late timer still keeps to it. */
const PING_AFTER = 0.75;

/** The broker answered the handshake with a no. */
export class TurnedAway extends ExpectedError {}

export class VersionRefused extends TurnedAway {}

/** The broker ended the connection, and said why. */
export class Disconnected extends ExpectedError {
  constructor(readonly reason: number) {
    super(`the broker closed the connection: ${describeReason(reason)}`);
  }
}

/** The other end closed the connection in good order, and gave no reason. */
export class HungUp extends ExpectedError {}

export class MqttConnection {
  /** What the broker said of itself. Empty before MQTT 5. */
  limits: NonNullable<IConnackPacket['properties']> = {};
  /** Whether the broker had kept the session. MQTT 3.1 does not say. */
  isResumed = false;
  /** How long connecting took, which is a few round trips. */
  handshakeMs = 0;
  /** Packets written here leave at the next `flush`. */
  readonly out = new ByteWriter();
  private readonly stream: Duplex;
  private readonly listener: Listener;
  private state: 'opening' | 'open' | 'closed' = 'opening';
  private awaited: { cmd: Packet['cmd']; resolve(packet: Packet): void; reject(error: Error): void } | undefined;
  private readonly pongs: (() => void)[] = [];
  private pinger: NodeJS.Timeout | undefined;

  constructor(
    private readonly transport: Transport,
    readonly version: Version,
    listen: Listen,
  ) {
    const stream = (this.stream = transport.stream);
    const listener = (this.listener = listen(this));
    const reader = new PacketReader(version, {
      publication: (publication) => listener.publication?.(publication),
      acknowledgement: (type, id, reason) => listener.acknowledgement?.(type, id, reason),
      other: (packet) => this.receive(packet),
    });
    stream.on('data', (chunk: Buffer) => {
      try {
        reader.read(chunk);
        this.flush();
      } catch (error) {
        this.lose(asError(error));
      }
    });
    stream.on('error', (error) => this.lose(error));
    for (const event of ['end', 'close'])
      stream.on(event, () => this.lose(new HungUp('the broker closed the connection')));
  }

  async handshake(packet: IConnectPacket, timeoutMs: number, signal: AbortSignal): Promise<void> {
    const began = performance.now();
    const giveUp = (): void => this.lose(asError(signal.reason));
    signal.addEventListener('abort', giveUp);
    try {
      const answer = this.request(packet, 'connack');
      await (timeoutMs > 0 ? within(timeoutMs, answer) : answer);
    } catch (error) {
      this.lose(asError(error));
      throw error;
    } finally {
      signal.removeEventListener('abort', giveUp);
    }
    this.handshakeMs = performance.now() - began;
    const seconds = this.limits.serverKeepAlive ?? packet.keepalive!;
    // These only keep the broker content. An answer may be minutes behind a large message, so none is waited for.
    if (seconds > 0 && this.state === 'open') this.pinger = setTimeout(() => this.ping(), PING_AFTER * seconds * 1000);
  }

  /** One at a time. */
  request<Cmd extends Packet['cmd']>(packet: Packet, cmd: Cmd): Promise<Extract<Packet, { cmd: Cmd }>> {
    return new Promise((resolve, reject) => {
      if (this.state === 'closed') throw new ExpectedError('the broker closed the connection');
      this.awaited = { cmd, resolve: resolve as (packet: Packet) => void, reject };
      this.out.bytes(encode(packet, this.version));
      this.flush();
    });
  }

  /** Sends all that was written, and calls back once the broker has read it. */
  ping(answered: () => void = () => {}): void {
    this.pongs.push(answered);
    this.out.bytes(PINGREQ);
    this.flush();
  }

  flush(): void {
    if (this.out.length > 0 && this.state !== 'closed') {
      this.stream.write(Buffer.from(this.out.view()));
      this.pinger?.refresh();
    }
    this.out.length = 0;
  }

  readonly pong = (): Promise<void> => new Promise((answered) => this.ping(answered));

  readonly sockets = (): readonly Socket[] => this.transport.sockets;

  get isPaused(): boolean {
    return this.stream.isPaused();
  }

  /** Stops reading until then. Pings still go out, so the broker keeps the connection. */
  pauseUntil(resume: () => Promise<void>): void {
    if (this.isPaused) return;
    this.stream.pause();
    void resume().then(() => this.stream.resume());
  }

  async close(): Promise<void> {
    if (this.state === 'open') {
      this.out.bytes(DISCONNECT);
      this.flush();
      this.state = 'closed';
      // Closing with bytes unread would reset the connection, and the broker could miss the last acknowledgements.
      await politely(once(this.stream.resume().end(), 'end'));
    }
    this.lose(new ExpectedError('the connection was closed'));
  }

  private receive(packet: Packet): void {
    if (packet.cmd === 'pingresp') this.pongs.shift()?.();
    if (packet.cmd === 'disconnect') throw new Disconnected(packet.reasonCode ?? 0);
    if (packet.cmd === 'connack') {
      const code = packet.reasonCode ?? packet.returnCode ?? 0;
      const Failure = code === 0x01 || code === 0x84 ? VersionRefused : TurnedAway;
      if (code !== 0) throw new Failure(`the broker refused the connection: ${describeReason(code)}`);
      this.limits = packet.properties ?? {};
      this.isResumed = packet.sessionPresent;
      this.state = 'open';
    }
    if (packet.cmd === this.awaited?.cmd) this.awaited.resolve(packet);
  }

  private lose(error: Error): void {
    const wasOpen = this.state === 'open';
    this.state = 'closed';
    clearTimeout(this.pinger);
    this.stream.destroy();
    this.awaited?.reject(error);
    if (wasOpen) this.listener.lost(error);
  }
}
