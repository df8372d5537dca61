import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { configFor, parseCases, resultsFrom } from '../support/processor-cases.ts';
import { workspace } from '../support/tiffin.ts';

const FOLDER = new URL('processors/', import.meta.url);

test.each(readdirSync(FOLDER))('the cases of %s', async (name) => {
  const file = parseCases(readFileSync(new URL(name, FOLDER), 'utf8'));
  const { code, lines, stderr } = await workspace().run(configFor(file));
  expect(code, stderr).toBe(0);
  const results = resultsFrom(lines, file);
  file.cases.forEach(({ name: title, gives }, number) => expect.soft(results[number], title).toEqual(gives));
});
