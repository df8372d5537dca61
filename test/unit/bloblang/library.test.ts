import { generateKeyPairSync, verify } from 'node:crypto';
import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { Unpackr } from 'msgpackr';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { fakeFunctions } from '../../../internal/languages/bloblang/functions/fake.ts';
import { outcome } from '../../support/bloblang.ts';

const of = (query: string, input: unknown = {}) => outcome(`root = ${query}`, JSON.stringify(input));
const valueOf = (query: string, input?: unknown) => JSON.parse(of(`[${query}]`, input))[0];

describe('gives what Bento 1.20 gives', () => {
  const cases = readFileSync(new URL('library-cases.jsonl', import.meta.url), 'utf8')
    .trimEnd()
    .split('\n');
  // Each is a query, its input, and its result as text or `!` and a part of its error.
  test.each(cases.map((line) => JSON.parse(line) as string[]))('%s on %s', (query, input, expected) => {
    const result = outcome(`root = ${query}.string()`, input);
    if (!expected.startsWith('!')) expect(result).toBe(expected);
    else expect([result[0], result]).toEqual(['!', expect.stringContaining(expected.slice(1))]);
  });
});

describe('keeps what Bento loses', () => {
  test.each([
    ['"19:20 PM".ts_strptime("%H:%M %p").ts_format("2 15:04")', '1 19:20'],
    ['"1700000000 +0100".ts_strptime("%s %z").ts_unix()', '1700000000'],
    ['"06 GMT+3".ts_parse("15 MST").ts_format("15", "UTC")', '03'],
    ['"<a>x <![CDATA[<y>]]> z<b/>w</a>".parse_xml().a', '{"#text":"x <y> z w","b":""}'],
    ['"<a>9007199254740993</a>".parse_xml(true)', '{"a":9007199254740993}'],
    ['{"a": {"-k": "\\"", "#text": "</a>&"}}.format_xml()', '<a k="&quot;">&lt;/a&gt;&amp;</a>'],
    ['"1.0: a\\n2020-01-01: b".parse_yaml()', '{"1.0":"a","2020-01-01":"b"}'],
    ['{"a": 1}.diff({"a": "x"}).0.Type', 'update'],
    ['[1, 2, 3].(list -> list.patch(list.diff([3])))', '[3]'],
    ['[1, 2].json_path("$[?(@ in [2])]")', '[2]'],
    ['[6, 51, 100].json_path("$[?(@ > 50)]")', '[51,100]'],
    ['5.json_schema("""{"format": "email"}""")', '5'],
    ['"http://ana:s3cret@h:x".parse_url().catch(error -> error.contains("s3cret"))', 'false'],
  ])('%s', (query, expected) => expect(of(query)).toBe(expected));

  test.each([
    'format_yaml().parse_yaml()',
    'format_msgpack().parse_msgpack()',
    'format_xml().parse_xml(true).doc',
    'json_schema("{}")',
    'json_path("$")',
    'sign_jwt_hs256("k").parse_jwt_hs256("k")',
    '(document -> {}.patch({}.diff(document)))',
  ])('64-bit integers and __proto__ through %s', (methods) => {
    const document = '{"__proto__":{"constructor":9007199254740993},"low":-9223372036854775807}';
    expect(outcome(`root = this.${methods}`, document)).toBe(document);
  });

  test.each([
    ['{"properties":{"__proto__":{"type":"string"}}}', '{"__proto__":1}'],
    ['{"required":["constructor"]}', '{}'],
    ['{"items":{"enum":[9007199254740992]}}', '[9007199254740993]'],
    ['{"multipleOf":2}', '9007199254740993'],
    ['{"uniqueItems":true}', '[{"a":10},{"a":1.0e1}]'],
  ])('the schema %s refuses %s', (schema, document) => {
    expect(outcome(`root = this.json_schema("""${schema}""").catch("refused")`, document)).toBe('refused');
  });
});

describe('bad input fails its message', () => {
  const laughs = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`).join('\n');
  test.each([
    ['ts_strptime("%F")', '2024-02-30', 'cannot parse|day out of range'],
    ['ts_unix_nano()', '2300-01-01T00:00:00Z', 'overflows'],
    ['ts_format()', 1e300, 'out of range'],
    ['parse_yaml()', `a0: &a0 x\n${laughs}`, 'excessive aliasing'],
    ['parse_yaml()', '['.repeat(100_000), 'maxDepth'],
    ['parse_yaml()', '&a [*a]', 'nested more than'],
    ['parse_xml()', '<a>'.repeat(100_000), 'nested more than'],
    ['parse_xml()', '<a><b>1</c><d>2</d></a>', 'unexpected end element </c>'],
    ['format_xml()', { 'a><b': 1 }, 'cannot be a name'],
    ['decode("hex").parse_msgpack()', '91'.repeat(100_000), 'nested more than'],
    ['decode("hex").parse_msgpack()', 'ddffffffff', 'unexpected EOF'],
    ['decode("hex").parse_msgpack()', '0102', 'other data follows'],
    ['(hash -> "a".compare_bcrypt(hash))', `$2b$31$${'a'.repeat(53)}`, 'above the limit'],
    [
      '(hash -> "a".compare_argon2(hash))',
      '$argon2id$v=19$m=4294967295,t=3,p=1$c2FsdHNhbHQ$c2FsdHNhbHQ',
      'above the limit',
    ],
    ['json_schema("""{"pattern":"^(a+)+$"}""")', `${'a'.repeat(100)}!`, 'does not match pattern'],
    ['parse_jwt_hs256("k")', `${btoa('{"alg":"none"} ')}.e30.`, 'incorrect signing method'],
  ])('%s', (method, input, cause) => expect(of(`this.${method}`, input)).toMatch(new RegExp(`^!.*(${cause})`)));
});

describe('generated documents', () => {
  const text = fc.oneof(
    fc.string({ unit: fc.constantFrom(...' \n\t:-#"\'|ay1.~é'.split('')) }),
    fc.string({ unit: 'grapheme' }),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      text,
      fc.maxSafeInteger(),
      fc.constantFrom(null, true, 0.25, 1e-7),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(text, tie('value'), { maxKeys: 3, noNullPrototype: true }),
    ),
  }));
  const check = <T>(property: fc.Property<T>) => fc.assert(property, { seed: 1, numRuns: 200 });

  test('are read back from YAML, here and by another library', async () => {
    await check(
      fc.property(value, (document) => {
        expect(valueOf('this.format_yaml().parse_yaml()', document)).toEqual(document);
        expect(parse(of('this.format_yaml()', document))).toEqual(document);
      }),
    );
  });

  test('are read back from MessagePack, here and by another library', async () => {
    await check(
      fc.property(value, (document) => {
        expect(valueOf('this.format_msgpack().parse_msgpack()', document)).toEqual(document);
        const bytes = Buffer.from(of('this.format_msgpack().encode("hex")', document), 'hex');
        expect(new Unpackr({ int64AsType: 'number', useRecords: false }).unpack(bytes)).toEqual(document);
      }),
    );
  });

  test('differ in nothing once patched with their diff', async () => {
    const record = fc.dictionary(fc.constantFrom('a', 'b'), fc.oneof(value, fc.array(fc.nat(3))));
    await check(
      fc.property(record, record, (a, b) => of('this.a.patch(this.a.diff(this.b)).diff(this.b)', { a, b }) === '[]'),
    );
  });
});

test.each([
  ['rs256', 'rsa', { modulusLength: 2048 }],
  ['es256', 'ec', { namedCurve: 'P-256' }],
  ['es384', 'ec', { namedCurve: 'P-384' }],
  ['es512', 'ec', { namedCurve: 'P-521' }],
])('a token signed with %s is good until it is changed', (algorithm, type, options) => {
  const keys = generateKeyPairSync(type, {
    ...options,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  const token = of(`{"sub": "pump"}.sign_jwt_${algorithm}(this.privateKey)`, keys);
  const [header, claims, signature] = token.split('.');
  const key = { key: keys.publicKey, dsaEncoding: 'ieee-p1363' };
  expect(
    verify(`sha${algorithm.slice(2)}`, Buffer.from(`${header}.${claims}`), key, Buffer.from(signature, 'base64url')),
  ).toBe(true);
  expect(of(`"${token}".parse_jwt_${algorithm}(this.publicKey).sub`, keys)).toBe('pump');
  expect(of(`"${header}.e30.${signature}".parse_jwt_${algorithm}(this.publicKey)`, keys)).toContain(
    'signature is invalid',
  );
});

describe('ids', () => {
  test.each([
    ['uuid_v4()', /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/],
    ['nanoid()', /^[\w-]{21}$/],
    ['nanoid(40, "é😀ab")', /^[é😀ab]{40}$/u],
    ['ulid()', /^[\dA-HJKMNP-TV-Z]{26}$/],
    ['ulid("hex")', /^[\da-f]{32}$/],
    ['ksuid()', /^[\dA-Za-z]{27}$/],
    ['snowflake_id(7)', /^\d{19}$/],
  ])('%s never repeats', (call, shape) => {
    const ids = valueOf(`range(0, 5000).map_each(_ -> ${call})`);
    expect(new Set(ids.filter((id) => shape.test(id))).size).toBe(5000);
  });

  test('hold the time at which they were made', () => {
    const start = Date.now() - 1000;
    const [ksuid, ulid, snowflake, nanos] = valueOf('[ksuid(), ulid("hex"), snowflake_id(), timestamp_unix_nano()]');
    const digits = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz';
    const number = Array.from(ksuid).reduce((sum, digit) => sum * 62n + BigInt(digits.indexOf(digit)), 0n);
    const times = [
      (Number(number >> 128n) + 1.4e9) * 1000,
      parseInt(ulid.slice(0, 12), 16),
      Number(BigInt(snowflake) >> 22n) + 1_288_834_974_657,
      nanos / 1e6,
    ];
    expect(times.filter((time) => time < start || time > Date.now() + 1000)).toEqual([]);
  });
});

test('fake makes each kind of value that the reference lists', () => {
  const names = fakeFunctions.entries[0].params[0].about.match(/(?<=`)\w+(?=`)/g);
  expect(valueOf('this.filter(name -> fake(name).string() != "")', names)).toHaveLength(45);
  expect(of('fake(this)', 'unicorn')).toContain('invalid faker function');
});
