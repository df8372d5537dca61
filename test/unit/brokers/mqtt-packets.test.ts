import * as fc from 'fast-check';
import { generate, parser, type IPublishPacket, type Packet } from 'mqtt-packet';
import { expect, test } from 'vitest';
import { PacketReader, writePublish, type Publication } from '../../../internal/connectors/mqtt/packets.ts';
import { filterProblem } from '../../../internal/connectors/mqtt/topics.ts';
import { ByteWriter } from '../../../internal/core/base/bytes.ts';
import { Message } from '../../../internal/core/message/message.ts';

/** Sizes on both sides of each point where a packet's length takes another byte. */
const size = fc
  .tuple(fc.constantFrom(40, 2 ** 7, 2 ** 14), fc.integer({ min: -40, max: 4 }))
  .map(([at, off]) => at + off);
const publication = fc.record({
  topic: fc.string({ unit: 'grapheme', minLength: 1, maxLength: 5 }),
  qos: fc.constantFrom(0, 1, 2),
  retain: fc.boolean(),
  id: fc.integer({ min: 1, max: 65_535 }),
  payload: size.map((length) => Buffer.alloc(length, length)),
  property: fc.option(size.map((length) => 'v'.repeat(length + 1))),
});
type Sample = typeof publication extends fc.Arbitrary<infer T> ? T : never;

const asPacket = ({ topic, qos, retain, id, payload, property }: Sample, version: number): IPublishPacket => ({
  cmd: 'publish',
  dup: false,
  topic,
  qos,
  retain,
  payload,
  ...(qos > 0 && { messageId: id }),
  ...(version === 5 && property !== null && { properties: { userProperties: { name: property } } }),
});

function written(samples: Sample[], version: number) {
  const out = new ByteWriter(1);
  for (const { payload, property, ...header } of samples) {
    const userProperties = version < 5 ? undefined : property === null ? [] : [['name', property] as const];
    writePublish(out, { ...header, userProperties }, Message.of(payload));
  }
  return out.view();
}

const generated = (samples: Sample[], protocolVersion: number) =>
  Buffer.concat(samples.map((sample) => generate(asPacket(sample, protocolVersion), { protocolVersion })));

test('a PUBLISH is written as the library writes it', async () => {
  await fc.assert(
    fc.property(fc.array(publication, { maxLength: 5 }), fc.constantFrom(4, 5), (samples, version) => {
      expect(written(samples, version).equals(generated(samples, version))).toBe(true);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a length of four bytes is written too', () => {
  const payload = Buffer.alloc(2 ** 21, 7);
  const packets: Packet[] = [];
  parser()
    .on('packet', (packet) => packets.push(packet))
    .parse(written([{ topic: 't', qos: 1, retain: false, id: 9, payload, property: null }], 4));
  expect(packets.map((packet) => payload.equals((packet as IPublishPacket).payload as Buffer))).toEqual([true]);
});

test('packets are read the same however the stream is cut', async () => {
  const cuts = fc.array(
    fc.oneof(
      fc.integer({ min: 1, max: 3 }),
      size.map((length) => length + 1),
    ),
    { minLength: 1 },
  );
  const essence = ({ topic, qos, retain, messageId, payload, properties }: Publication) =>
    [topic, qos, retain, messageId ?? 0, payload.toString('hex'), properties?.userProperties?.name].join();
  await fc.assert(
    fc.property(fc.array(publication, { maxLength: 5 }), fc.constantFrom(4, 5), cuts, (samples, version, lengths) => {
      const read: Publication[] = [];
      const reader = new PacketReader(version, {
        publication: (each) => read.push(each),
        acknowledgement() {},
        other() {},
      });
      const stream = generated(samples, version);
      for (let at = 0, turn = 0; at < stream.length; turn++)
        reader.read(stream.subarray(at, (at += lengths[turn % lengths.length])));
      expect(read.map(essence)).toEqual(samples.map((sample) => essence(asPacket(sample, version))));
    }),
    { seed: 2, numRuns: 200 },
  );
});

test.each([
  ['a length of five bytes', 'ffffffffffffffff'],
  ['a PUBLISH at QoS 3', '36050001610001'],
  ['a topic that runs past its packet', '3003000961d000d000d000d000d000'],
  ['a PUBACK with flags', '41020001'],
  ['a PUBREL without its flag', '60020001'],
  ['a PUBACK without an id', '4000d000'],
])('%s is an error', (_, hex) => {
  const reader = new PacketReader(4, { publication() {}, acknowledgement() {}, other() {} });
  expect(() => reader.read(Buffer.from(hex, 'hex'))).toThrow('does not speak MQTT');
});

test('a topic filter is checked as the specification says', () => {
  const good = ['#', '+', 'a/#', '+/+', '/+', 'a/+/b/#', 'a//b', '$SYS/#', '$share/g/#', '$share/g//a', '$shared'];
  const bad = ['a#', 'a/#/b', '#/', 'a+', '+a', '++', 'a/\0', '$share/g', '$share/g/', '$share//a', '$share/+/a'];
  expect([...good, ...bad].filter((filter) => filterProblem(filter) === undefined)).toEqual(good);
});
