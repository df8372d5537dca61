import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { BUILT_IN } from '../../internal/catalog.ts';

const folder = new URL('./', import.meta.url);
const suite = readdirSync(folder)
  .map((name) => readFileSync(new URL(name, folder), 'utf8'))
  .join('\n');

test.each(['input', 'output'] as const)('every %s is entered in the fault suite', (kind) => {
  const entries = suite.matchAll(new RegExp(`\\b${kind}Faults\\(\\s*['\`]([\\w, ]+)`, 'g'));
  const entered = new Set([...entries].flatMap(([, names]) => names!.trim().split(', ')));
  expect([...entered].sort()).toEqual(Object.keys(BUILT_IN.catalogs[kind]).sort());
});
