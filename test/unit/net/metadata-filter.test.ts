import { expect, test } from 'vitest';
import { Message } from '../../../internal/core/message/message.ts';
import { excludeFilter, includeFilter, selectMetadata } from '../../../internal/runtime/net/metadata-filter.ts';

const metadata = { app_id: 1, sent_unix: 2, path: 3 };
const keys = (filter) => selectMetadata(Message.of('', metadata), filter).map(([key]) => key);

test('an include filter takes only what it names', () => {
  expect(keys(includeFilter.parse(undefined))).toEqual([]);
  expect(keys(includeFilter.parse({ include_prefixes: ['app_'], include_patterns: ['_unix$'] }))).toEqual([
    'app_id',
    'sent_unix',
  ]);
  expect(includeFilter.safeParse({ include_patterns: ['('] }).success).toBe(false);
});

test('an exclude filter takes all that it does not name', () => {
  expect(keys(excludeFilter.parse(undefined))).toEqual(['app_id', 'sent_unix', 'path']);
  expect(keys(excludeFilter.parse({ exclude_prefixes: ['app_', 's'] }))).toEqual(['path']);
});
