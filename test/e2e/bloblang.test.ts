import { describe, expect, test } from 'vitest';
import { workspace } from '../support/tiffin.ts';

describe('tiffin blobl', () => {
  const blobl = (args: string[], stdin: string, files = {}) =>
    workspace(files).command(['blobl', ...args], { stdin }).exited;

  test('maps each line, and goes on after one that fails', async () => {
    const stdin = '{"n":1}\r\nplain\n{"n":0}\n{"n":2}';
    const { code, lines, stderr } = await blobl(['root = if this.n > 0 { this.n * 2 } else { deleted() }'], stdin);
    expect([code, lines]).toEqual([1, ['2', '', '4']]);
    expect(stderr).toMatch(/^failed to execute map: failed assignment \(line 1\): unable to reference message/);
  });

  test('reads a mapping and its imports from files, with raw input and pretty output', async () => {
    const files = {
      'maps/main.blobl': 'import "wrap.blobl"\nroot = this.apply("wrap")',
      'maps/wrap.blobl': 'map wrap {\n  root.line = this\n}',
    };
    expect(await blobl(['-r', '-p', '-f', 'maps/main.blobl'], 'a b\n', files)).toMatchObject({
      code: 0,
      stdout: '{\n  "line": "a b"\n}\n',
    });
  });

  test('points at a mistake', async () => {
    expect(await blobl(['root = this.'], '')).toMatchObject({
      code: 1,
      stderr:
        'failed to parse mapping: line 1 char 13: expected a field or method, got the end of the text\nroot = this.\n            ^\n',
    });
  });
});

test('the processors flag a failed message, say where it failed, and go on', async () => {
  const { code, lines } = await workspace().run(
    `
    logger: { level: "OFF" }
    input: { stdin: {} }
    cache_resources: [{ label: seen, memory: {} }]
    pipeline:
      processors:
        - bloblang: 'root = if this.drop == true { deleted() }'
        - label: grams
          mutation: |
            root.first = cache_add("seen", this.id, "").catch(false) != false
            root.g = this.kg * 1000
        - mapping: |
            root = this
            root.failed = if errored() { [error_source_type(), error_source_label(), error_source_path()] }
    output: { stdout: {} }
    `,
    { stdin: '{"id":"a","kg":2}\n{"drop":true}\n{"id":"a"}\n' },
  );
  expect([code, lines]).toEqual([
    0,
    [
      '{"first":true,"g":2000,"id":"a","kg":2}',
      '{"failed":["mutation","grams","pipeline.processors.1"],"first":false,"id":"a"}',
    ],
  ]);
});
