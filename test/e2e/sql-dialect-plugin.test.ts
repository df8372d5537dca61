import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { workspace } from '../support/tiffin.ts';

const [, plugin] = /```ts\n(import [^`]*registerSqlDialect.*?)```/s.exec(readFileSync('docs/plugins.md', 'utf8'));

/** Answers every query with its own text, and notes each transaction in the file that the DSN names. */
const connection = `import { appendFileSync } from 'node:fs';
export class AcmeConnection {
  isBroken = false;
  constructor(private readonly path: string) {}
  async open() {}
  async close() {}
  query({ sql }) {
    const pages = [{ columns: [{ name: 'asked' }], cells: [sql] }];
    return { next: async () => pages.pop() };
  }
  async transact(statements) {
    appendFileSync(this.path, JSON.stringify(statements) + '\\n');
  }
}`;

const files = { 'acme.ts': plugin, 'connection.ts': connection };
const args = ['--plugin', './acme.ts'];
const acme = { driver: 'acme', dsn: 'written', table: 't', columns: ['a'] };

it("reads and writes through the dialect that the docs' plugin adds", async () => {
  const folder = workspace(files);
  const input = { sql_select: { ...acme, where: 'a > ?', args_mapping: 'root = [1]' } };
  const output = { sql_insert: { ...acme, args_mapping: 'root = [this.asked]' } };
  expect((await folder.run({ input, output }, { args })).code).toBe(0);
  expect(JSON.parse(folder.read('written'))).toEqual([
    {
      sql: expect.stringMatching(/^INSERT INTO t\s+\(a\)\s+VALUES\s+\(:1\)$/),
      args: [expect.stringMatching(/^SELECT a\s+FROM t\s+WHERE a > :1$/)],
    },
  ]);
});

it('lists it among the supported drivers', async () => {
  const { stderr } = await workspace(files).run({ input: { sql_select: { ...acme, driver: 'acne' } } }, { args });
  expect(stderr).toContain('the supported drivers are mysql, postgres, sqlite, acme');
});
