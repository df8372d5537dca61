import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { workspace } from '../support/tiffin.ts';

const SHOW_ERRORS = { catch: [{ mapping: 'root = "! " + error().replace_all("\\n", "; ") + " in " + content()' }] };

function through(processors: object[], stdin: string | Buffer, files = {}) {
  const config = {
    input: { stdin: {} },
    pipeline: { processors: [...processors, SHOW_ERRORS] },
    output: { stdout: {} },
  };
  return workspace(files).run(config, { stdin });
}

test('xml reads the encoding that a document declares, and leaves a bad one as it was', async () => {
  const stdin = Buffer.from('<?xml version="1.0" encoding="windows-1252"?><p c="\x80">1.50</p>\n<a><b>\n', 'latin1');
  const { lines } = await through([{ xml: { operator: 'to_json', cast: true } }], stdin);
  expect(lines).toEqual(['{"p":{"#text":1.5,"-c":"€"}}', '! XML syntax error on line 1: unexpected EOF in <a><b>']);
});

test('msgpack keeps every value there and back', async () => {
  const document = '{"__proto__":[18446744073709551615,-9223372036854775808,0.1,"é",null]}';
  const convert = [{ msgpack: { operator: 'from_json' } }, { msgpack: { operator: 'to_json' } }];
  const { lines } = await through([{ try: convert }], `${document}\n[\n`);
  expect(lines).toEqual([document, '! failed to parse message as JSON: unexpected EOF in [']);
});

test('json_schema follows references to files and servers, and changes no payload', async () => {
  const server = createServer((_, response) => response.end('{"definitions":{"bar":{"maximum":10}}}'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const bar = { $ref: `http://127.0.0.1:${(server.address() as AddressInfo).port}/units.json#/definitions/bar` };
  const files = {
    'schemas/pump.json': JSON.stringify({ required: ['id'], properties: { id: { $ref: 'id.json' }, bar } }),
    'schemas/id.json': '\uFEFF{"$schema":"http://json-schema.org/draft-04/schema#","type":"integer"}',
  };
  const stdin = '{ "id": 4, "bar": 1.50 }\n{"id":"4","bar":11}\n{}\n';
  const { lines } = await through([{ json_schema: { schema_path: 'file://./schemas/pump.json' } }], stdin, files);
  expect(lines).toEqual([
    '{ "id": 4, "bar": 1.50 }',
    '! id invalid type. expected: integer, given: string; bar must be less than or equal to 10 in {"id":"4","bar":11}',
    '! (root) id is required in {}',
  ]);
});

test('a schema that cannot be read stops the program before any message passes', async () => {
  const { code, lines, log } = await through([{ json_schema: { schema_path: 'file://missing.json' } }], '{}\n');
  expect({ code, lines }).toEqual({ code: 1, lines: [] });
  expect(log).toContain('missing.json');
});
