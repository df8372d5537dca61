import { expect, it } from 'vitest';
import { hidePasswords } from '../../../internal/core/base/secrets.ts';

it.each([
  ['amqp://ann:p@ss@host/v', 'amqp://ann:***@host/v'],
  ['redis://:a/b@host', 'redis://:***@host'],
  ['nats://s3cret@host:4222', 'nats://***@host:4222'],
  ['ann:p@ss@tcp(db)/x', 'ann:***@tcp(db)/x'],
  ["host=db password='a b' user=ann", 'host=db password=*** user=ann'],
  ['https://host/a?x-api-key=k&X-Amz-Signature=s&b=1', 'https://host/a?x-api-key=***&X-Amz-Signature=***&b=1'],
  ['http://host:8080/a and ann@example.com', 'http://host:8080/a and ann@example.com'],
])('hides the password in %s', (text, hidden) => {
  expect(hidePasswords(text)).toBe(hidden);
});

it('leaves a large payload with many URLs and times as it is', () => {
  const rows = Array.from({ length: 20_000 }, () => ({ at: '2024-03-05T06:07:08Z', url: 'http://host:8080/a?b=1' }));
  const text = `ann@example.com ${JSON.stringify(rows)}`;
  expect(hidePasswords(text) === text).toBe(true);
});
