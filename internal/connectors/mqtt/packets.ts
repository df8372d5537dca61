/**
 * The packets that come once for each message, PUBLISH and its acknowledgements, are read and written here, many to a
 * buffer. The library handles the others, and properties.
 */
import type * as Library from 'mqtt-packet';
import type { ByteWriter } from '../../core/base/bytes.ts';
import { ExpectedError } from '../../core/base/errors.ts';
import { lazyPackage } from '../../core/base/modules.ts';
import type { Message } from '../../core/message/message.ts';
import type { Qos } from './settings.ts';

const library = lazyPackage<typeof Library>('mqtt-packet');

/** 3 is MQTT 3.1, and 4 is 3.1.1. */
export type Version = 3 | 4 | 5;

export const PUBLISH = 3;
export const PUBACK = 4;
export const PUBREC = 5;
export const PUBREL = 6;
export const PUBCOMP = 7;

export const LAST_PACKET_ID = 65_535;
export const LARGEST_PACKET = 2 ** 28;

export interface Publication {
  readonly topic: string;
  readonly qos: number;
  readonly dup: boolean;
  readonly retain: boolean;
  readonly messageId?: number;
  readonly payload: Buffer | string;
  readonly properties?: Library.IPublishPacket['properties'];
}

export interface PacketHandler {
  publication(publication: Publication): void;
  /** A PUBACK, PUBREC, PUBREL or PUBCOMP. */
  acknowledgement(type: number, id: number, reason: number): void;
  other(packet: Library.Packet): void;
}

export function encode(packet: Library.Packet, protocolVersion: Version): Buffer {
  // Otherwise the first call fills a table of 65,536 buffers.
  library().writeToStream.cacheNumbers = false;
  return library().generate(packet, { protocolVersion });
}

export function writeAcknowledgement(out: ByteWriter, type: number, id: number): void {
  const first = (type << 4) | (type === PUBREL ? 2 : 0);
  out.length = out.reserve(4).writeUInt32BE(first * 2 ** 24 + (2 << 16) + id, out.length);
}

export interface PublishHeader {
  readonly topic: string;
  readonly qos: Qos;
  readonly retain: boolean;
  readonly id: number;
  /** Undefined before MQTT 5. */
  readonly userProperties: readonly (readonly [string, string])[] | undefined;
}

const USER_PROPERTY = 0x26;

export function writePublish(out: ByteWriter, header: PublishHeader, message: Message): void {
  const { topic, qos, retain, id, userProperties } = header;
  out.byte((PUBLISH << 4) | (qos << 1) | Number(retain));
  const body = beginCounted(out);
  writeString(out, topic);
  if (qos > 0) out.length = out.reserve(2).writeUInt16BE(id, out.length);
  if (userProperties !== undefined) {
    const properties = beginCounted(out);
    for (const [name, value] of userProperties) {
      out.byte(USER_PROPERTY);
      writeString(out, name);
      writeString(out, value);
    }
    endCounted(out, properties);
  }
  message.writeTo(out);
  endCounted(out, body);
}

function writeString(out: ByteWriter, text: string): void {
  out.reserve(2);
  const start = (out.length += 2);
  out.text(text);
  out.buffer.writeUInt16BE(out.length - start, start - 2);
}

/** A length takes one to four bytes. Room is left for two, and what follows is moved if that proves wrong. */
function beginCounted(out: ByteWriter): number {
  out.reserve(2);
  return (out.length += 2);
}

function endCounted(out: ByteWriter, start: number): void {
  let length = out.length - start;
  const shift = length < 2 ** 7 ? -1 : length < 2 ** 14 ? 0 : length < 2 ** 21 ? 1 : 2;
  if (shift !== 0) {
    out.reserve(2).copyWithin(start + shift, start, out.length);
    out.length += shift;
  }
  for (let at = start - 2; at < start + shift; at++, length >>= 7) {
    out.buffer[at] = (length & 0x7f) | (at < start + shift - 1 ? 0x80 : 0);
  }
}

/** Cuts a stream into packets. Throws if it is not MQTT. */
export class PacketReader {
  private pieces: Buffer[] = [];
  private held = 0;
  /** How many bytes the unfinished packet needs, as far as is known. */
  private needed = 0;
  private readonly parser: Library.Parser;

  constructor(
    private readonly version: Version,
    private readonly handler: PacketHandler,
  ) {
    this.parser = library()
      .parser({ protocolVersion: version })
      .on('packet', (packet) => (packet.cmd === 'publish' ? handler.publication(packet) : handler.other(packet)));
  }

  read(chunk: Buffer): void {
    this.pieces.push(chunk);
    this.held += chunk.length;
    if (this.held < this.needed) return;
    const data = this.pieces.length === 1 ? chunk : Buffer.concat(this.pieces);
    let start = 0;
    for (this.needed = 0; start < data.length;) {
      let body = start + 1;
      let length = 0;
      for (let shift = 0, more = true; more; shift += 7) {
        if (shift > 21) throw malformed();
        const byte = data[body++] ?? 0;
        length |= (byte & 0x7f) << shift;
        more = byte >= 0x80;
      }
      if (body + length > data.length) {
        this.needed = body + length - start;
        break;
      }
      this.dispatch(data, start, body, body + length);
      start = body + length;
    }
    this.held = data.length - start;
    this.pieces = this.held === 0 ? [] : [data.subarray(start)];
  }

  private dispatch(data: Buffer, start: number, body: number, end: number): void {
    const first = data[start]!;
    const type = first >> 4;
    if (type >= PUBACK && type <= PUBCOMP) {
      if ((first & 15) !== (type === PUBREL ? 2 : 0) || end < body + 2) throw malformed();
      return this.handler.acknowledgement(type, data.readUInt16BE(body), end > body + 2 ? data[body + 2]! : 0);
    }
    if (type === PUBLISH) {
      const qos = (first >> 1) & 3;
      const topicEnd = body + 2 + data.readUInt16BE(body);
      const idEnd = qos > 0 ? topicEnd + 2 : topicEnd;
      if (qos === 3 || idEnd + Number(this.version === 5) > end) throw malformed();
      if (this.version < 5 || data[idEnd] === 0) {
        return this.handler.publication({
          topic: data.toString('utf8', body + 2, topicEnd),
          qos,
          dup: (first & 8) !== 0,
          retain: (first & 1) !== 0,
          messageId: qos > 0 ? data.readUInt16BE(topicEnd) : 0,
          payload: data.subarray(this.version < 5 ? idEnd : idEnd + 1, end),
        });
      }
    }
    this.parser.parse(data.subarray(start, end));
  }
}

function malformed(): Error {
  return new ExpectedError('the server does not speak MQTT');
}

const REASONS: Readonly<Record<number, string>> = {
  0x01: 'unsupported protocol version',
  0x02: 'client id not valid',
  0x03: 'server unavailable',
  0x04: 'bad user name or password',
  0x05: 'not authorized',
  0x80: 'unspecified error',
  0x81: 'malformed packet',
  0x82: 'protocol error',
  0x83: 'an error of its own',
  0x84: 'unsupported protocol version',
  0x85: 'client id not valid',
  0x86: 'bad user name or password',
  0x87: 'not authorized',
  0x88: 'server unavailable',
  0x89: 'server busy',
  0x8a: 'banned',
  0x8b: 'server shutting down',
  0x8d: 'keepalive timed out',
  0x8e: 'another client took this client id',
  0x8f: 'topic filter not valid',
  0x90: 'topic not valid',
  0x93: 'too many messages in flight',
  0x95: 'packet too large',
  0x96: 'message rate too high',
  0x97: 'quota exceeded',
  0x98: 'an administrator ended it',
  0x99: 'payload format not valid',
  0x9a: 'retained messages not supported',
  0x9b: 'QoS not supported',
  0x9c: 'use another server',
  0x9d: 'server moved',
  0x9e: 'shared subscriptions not supported',
  0x9f: 'connecting too often',
  0xa0: 'connected for too long',
  0xa2: 'wildcards not supported',
};

/** Reason codes from this one up are failures. */
export const FIRST_FAILURE = 0x80;
export const NOT_AUTHORIZED = 0x87;
export const KEEPALIVE_TIMEOUT = 0x8d;
export const TOPIC_NOT_VALID = 0x90;
/** The others are too large a packet and an invalid payload. */
export const FAULTS_OF_THE_MESSAGE: ReadonlySet<number> = new Set([TOPIC_NOT_VALID, 0x95, 0x99]);

export function describeReason(code: number): string {
  return REASONS[code] ?? `reason code 0x${code.toString(16)}`;
}
