import { expect, test } from 'vitest';
import { urlsField } from '../../../internal/connectors/broker/fields.ts';

const urls = urlsField({ redis: 6379, rediss: 6380 });

test.each([
  [['host'], ['redis host 6379  ']],
  [
    ['rediss://a, b:1', 'redis://[::1]:2'],
    ['rediss a 6380  ', 'redis b 1  ', 'redis ::1 2  '],
  ],
  [['redis://:7'], ['redis localhost 7  ']],
  [['redis://:123@host'], ['redis host 6379  123']],
  [['redis://me:p%40ss@:7/1'], ['redis localhost 7 me p@ss']],
])('%j is read as people write it', (written, expected) => {
  const parts = urls
    .parse(written)
    .map(({ scheme, host, port, user, password }) => [scheme, host, port, user, password]);
  expect(parts.map((each) => each.join(' '))).toEqual(expected);
});

test.each([[[]], [['']], [['http://me:secret@host']], [['me:secret@host']], [['redis://me:secret@host:port']]])(
  '%j is an error that does not repeat it',
  (written) => {
    const { error } = urls.safeParse(written);
    expect(error?.issues.map(({ message }) => message)).toEqual([
      'expected a URL such as redis://localhost:6379, with one of the schemes redis, rediss',
    ]);
  },
);
