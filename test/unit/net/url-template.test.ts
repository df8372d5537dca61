import { expect, test } from 'vitest';
import { Message } from '../../../internal/core/message/message.ts';
import { compileInterpolation } from '../../../internal/languages/bloblang/interpolation.ts';
import { newEnvironment } from '../../../internal/languages/bloblang/types.ts';
import { urlTemplate } from '../../../internal/runtime/net/url-template.ts';

const fill = (template: string, value: string) =>
  urlTemplate(compileInterpolation(template.replaceAll('V', '${! content() }'), newEnvironment('.')))(
    [Message.of(value)],
    0,
  ).href;

test.each([
  ['http://a.test/items/V', 'x y?z=1#é%', 'http://a.test/items/x%20y%3Fz=1%23%C3%A9%25'],
  ['http://a.test/repos/V/issues', 'owner/name', 'http://a.test/repos/owner/name/issues'],
  ['http://a.test/items/V', '%2e%2e\\x', 'http://a.test/items/%252e%252e%5Cx'],
  ['http://a.test/?q=V&n=1', 'a&n=2+3#\r\n', 'http://a.test/?q=a%26n%3D2%2B3%23%0D%0A&n=1'],
  ['http://a.test/?V=1', 'a=2&b', 'http://a.test/?a%3D2%26b=1'],
  ['http://a.test/?V', 'a=1&b=2', 'http://a.test/?a=1&b=2'],
  ['http://a.test/?q=${! content().string().escape_url_query() }', 'a b&', 'http://a.test/?q=a+b%26'],
  ['http://a.test/?q=1${! "&next=" + content().string() }', '7', 'http://a.test/?q=1&next=7'],
  ['V', 'https://b.test/x?y=1', 'https://b.test/x?y=1'],
  ['http://V/x', 'b.test:81', 'http://b.test:81/x'],
  ['http://V.a.test/x', 'tenant-1', 'http://tenant-1.a.test/x'],
  ['http://nodeV:81/x', '7', 'http://node7:81/x'],
  ['http://a.test:V/x', '81', 'http://a.test:81/x'],
  ['http://a.test:81V', '/x/y', 'http://a.test:81/x/y'],
  ['http://me:V@a.test/', 'p/@', 'http://me:p%2F%40@a.test/'],
])('%s with %j', (template, value, url) => expect(fill(template, value)).toBe(url));

test.each([
  ['http://a.test/items/V', '../admin', /path of the URL/],
  ['http://a.test/items/V/x', '..', /path of the URL/],
  ['http://a.testV', '.b.test', /host/],
  ['http://a.testV', '@b.test', /host/],
  ['http://a.test:8V', '1', /host/],
  ['http://V.a.test/', 'b.test/', /host/],
  ['http://V.a.test/', 'b.test#', /host/],
  ['V', 'ftp://a.test/', /must start with/],
])('%s refuses %j', (template, value, why) => expect(() => fill(template, value)).toThrow(why));
