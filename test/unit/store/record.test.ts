import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ByteWriter } from '../../../internal/core/base/bytes.ts';
import { parseJson } from '../../../internal/core/message/json-read.ts';
import { jsonText } from '../../../internal/core/message/json-write.ts';
import { Message, type Batch } from '../../../internal/core/message/message.ts';
import { NumberText, WholeFloat, type Value, type ValueObject } from '../../../internal/core/message/value.ts';
import { Timestamp } from '../../../internal/core/time/timestamp.ts';
import { deferArchive } from '../../../internal/formats/archives/binary-archive.ts';
import { COMPRESS_ALGORITHMS } from '../../../internal/formats/compression/index.ts';
import { seal, unseal } from '../../../internal/store/envelope.ts';
import { Records } from '../../../internal/store/record.ts';

const [writer, reader] = [new Records(), new Records()];

function store(batch: Batch, payloads: 'exact' | 'as JSON') {
  const out = new ByteWriter();
  const written = writer.writePage(out, { batches: [batch] }, payloads);
  const sealed = seal(out.view());
  return { sealed, fromMemory: written.asStored()[0]!, fromDisk: reader.readPage(unseal(sealed)).batches[0]! };
}

/** With objects as lists of entries, so that the order of keys and a key called `__proto__` are compared too. */
function shown(value: unknown): unknown {
  if (value instanceof Message) {
    const { raw, metadata, error, archive, isStructured } = value;
    return shown([raw, isStructured && value.value, metadata, error, archive?.members]);
  }
  if (value instanceof Uint8Array) return { bytes: [...value] };
  if (typeof value !== 'object' || value === null) return value;
  return [
    Object.getPrototypeOf(value).constructor.name,
    ...Object.entries(value).map(([key, item]) => [key, shown(item)]),
  ];
}

const text = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 80, size: 'max' }),
  fc.constantFrom('', '\ufeffmark', `\ufeff${'long'.repeat(40)}`, 'a\0b'),
);
const key = fc.oneof(fc.constantFrom('__proto__', 'constructor', 'toJSON', 'hasOwnProperty', '7', 'a', 'b'), text);
const objectOf = (item: fc.Arbitrary<Value>) =>
  fc.array(fc.tuple(key, item), { maxLength: 4 }).map((entries): ValueObject => Object.fromEntries(entries));
const valueOf = (...leaves: fc.Arbitrary<Value>[]) =>
  fc.letrec<{ value: Value }>((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(...leaves),
      fc.array(tie('value'), { maxLength: 3 }),
      objectOf(tie('value')),
    ),
  })).value;

const jsonLeaves = [
  text,
  fc.constantFrom(null, true, false, new NumberText('1.10'), new WholeFloat(-0)),
  fc.maxSafeInteger(),
  fc.double({ noNaN: true, noDefaultInfinity: true }).filter((number) => number !== 0),
  fc.maxSafeInteger().map((whole) => new WholeFloat(whole)),
  fc.nat().map((seconds) => new Timestamp(seconds, 123_456_789, 7200, 'Europe/Paris')),
];
const anyValue = valueOf(
  ...jsonLeaves,
  fc.uint8Array(),
  fc.constantFrom(2n ** 64n - 1n, -(2n ** 63n), 2n ** 53n + 1n, NaN, Infinity),
);

const anyBatch = fc.array(objectOf(anyValue), { minLength: 2, maxLength: 2 }).chain(([first, second]) => {
  const metadata = fc.constantFrom(first!, second!, { ...first, ...second });
  const message = fc.oneof(
    fc.tuple(anyValue, metadata).map((parts) => Message.ofValue(...parts)),
    fc.tuple(fc.oneof(text, fc.uint8Array()), metadata).map((parts) => Message.of(...parts)),
  );
  const flagged = fc.tuple(message, fc.option(text, { nil: undefined })).map(([each, error]) => each.withError(error));
  return fc.array(flagged, { minLength: 1, maxLength: 5 });
});

describe('a record', () => {
  test('gives back exactly what a dead letter held', async () => {
    const property = fc.property(anyBatch, (batch) => {
      expect(shown(store(batch, 'exact').fromDisk)).toEqual(shown(batch));
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test('is the same from memory as from the disk', async () => {
    const property = fc.property(anyBatch, (batch) => {
      const { fromMemory, fromDisk } = store(batch, 'as JSON');
      expect(shown(fromMemory)).toEqual(shown(fromDisk));
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test('leaves a payload as JSON would', async () => {
    const property = fc.property(valueOf(...jsonLeaves), (value) => {
      const [message] = store([Message.ofValue(value)], 'as JSON').fromDisk;
      expect(message!.text).toBe(jsonText(value));
      expect(message!.value).toEqual(parseJson(jsonText(value)));
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test('holds names, and metadata that does not change, once', () => {
    const rows = Array.from({ length: 100 }, (_, line) =>
      Message.ofValue({ temperature: line }, { path: 'plant.csv', line }),
    );
    const stored = store(rows, 'as JSON').sealed.toString('latin1');
    expect([stored.match(/temperature/g)!.length, stored.match(/plant/g)!.length]).toEqual([1, 1]);
  });

  test.each(COMPRESS_ALGORITHMS)('keeps a deferred archive as its members, compressed with %s', (algorithm) => {
    const members = Array.from({ length: 200 }, (_, line) => Message.ofValue({ text: 'again '.repeat(20) }, { line }));
    const deferred = deferArchive(members, { algorithm, level: -1 });
    const archive = members[0]!.withArchive({ members, stored: false, deferred });
    const { sealed, fromMemory, fromDisk } = store([archive], 'as JSON');
    expect([shown(fromMemory), fromMemory[0]!.archive!.stored]).toEqual([shown(fromDisk), true]);
    expect(sealed.length).toBeLessThan(200 * 30);
    expect(fromDisk[0]!.archive).toMatchObject({ stored: true, deferred: { compression: { algorithm, level: -1 } } });
    expect(shown(fromDisk)).toEqual(shown([archive]));
    expect(fromDisk[0]!.bytes).toEqual(archive.bytes);
  });

  test("keeps only the members' metadata for any other archive", () => {
    const members = [Message.of('one', { line: 1 }), Message.of('two', { line: 2 }).withError('failed')];
    const [archive] = store([Message.of('one\ntwo').withArchive({ members, stored: false })], 'as JSON').fromDisk;
    expect(archive!.text).toBe('one\ntwo');
    expect(archive!.archive!.members.map(({ text, metadata, error }) => [text, metadata, error])).toEqual([
      ['', { line: 1 }, undefined],
      ['', { line: 2 }, 'failed'],
    ]);
  });

  test('fails its checksum when any byte changes', () => {
    const { sealed } = store([Message.ofValue({ a: 1 }, { b: 2 })], 'as JSON');
    for (let at = 0; at < sealed.length; at++) {
      const damaged = Buffer.from(sealed);
      damaged[at]! ^= 1;
      expect(() => unseal(damaged)).toThrow('fails its checksum');
    }
  });
});
