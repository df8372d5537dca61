import { expect, test } from 'vitest';
import { proxyChooser } from '../../../internal/connectors/http/proxy.ts';

const proxyOf = (url: string, environment: NodeJS.ProcessEnv) =>
  proxyChooser(undefined, environment)(new URL(url))?.href;

test.each([
  ['10.0.0.0/8', 'http://10.2.3.4:8080', 'http://11.0.0.1'],
  ['10.1.2.3/8', 'http://10.200.0.1', 'http://10.test'],
  ['fd00::/8', 'http://[fd12::1]', 'http://[fe80::1]'],
  ['fd00:0::1', 'http://[fd00::1]:81', 'http://[fd00::2]'],
  ['[fd00::1]:81', 'http://[fd00::1]:81', 'http://[fd00::1]'],
  ['10.0.0.1:80', 'http://10.0.0.1', 'http://10.0.0.1:81'],
  ['Plant.test', 'http://a.plant.test.', 'http://myplant.test'],
  ['.plant.test', 'http://plant.test', 'http://plant.test.other'],
  ['*.plant.test:81', 'http://a.plant.test:81', 'http://a.plant.test'],
  ['10.0.0.0/99, 0.1 ,, a.test b.test', 'http://b.test', 'http://10.0.0.1'],
  ['', 'http://127.0.0.2', 'http://a.test'],
])('NO_PROXY=%s exempts %s and not %s', (list, exempt, other) => {
  for (const name of ['NO_PROXY', 'no_proxy']) {
    const environment = { HTTP_PROXY: 'proxy:3128', [name]: list };
    expect([proxyOf(exempt, environment), proxyOf(other, environment)]).toEqual([undefined, 'http://proxy:3128/']);
  }
});

test('each scheme has its own variable, and * exempts all', () => {
  expect(proxyOf('https://a.test', { HTTP_PROXY: 'proxy:1' })).toBeUndefined();
  expect(proxyOf('https://a.test', { https_proxy: 'u:p@proxy:2' })).toBe('http://u:p@proxy:2/');
  expect(proxyOf('https://a.test', { HTTPS_PROXY: 'proxy:2', NO_PROXY: 'b.test,*' })).toBeUndefined();
  expect(() => proxyOf('http://a.test', { HTTP_PROXY: 'proxy:port' })).toThrow('not valid');
});
