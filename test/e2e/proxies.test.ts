import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { httpServer } from '../support/http.ts';
import { generating } from '../support/messages.ts';
import { workspace } from '../support/tiffin.ts';

test.each([
  { NO_PROXY: '10.0.0.0/8', direct: [], proxied: ['/token', '/rows', 'tunnel'] },
  { NO_PROXY: '10.0.0.0/8, 0.0.0.0/8', direct: ['/token', '/rows'], proxied: [] },
])('requests, tokens and WebSockets obey HTTP_PROXY=host:port and NO_PROXY=$NO_PROXY', async (expected) => {
  const grant = (_, response) => response.end('{"access_token":"secret"}');
  const [target, proxy] = [await httpServer(grant), await httpServer(grant)];
  const port = Number(new URL(target.url).port);
  const [frames, tunnels] = [[], []];
  new WebSocketServer({ server: target.server }).on('connection', (socket) =>
    socket.on('message', (frame: Buffer) => frames.push(String(frame))),
  );
  proxy.server.on('connect', (_, client) => {
    tunnels.push('tunnel');
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(connect(port, '127.0.0.1').on('error', () => {})).pipe(client);
  });

  // This address reaches the server on loopback, and is not exempt as 127.0.0.1 is.
  const host = `0.0.0.0:${port}`;
  const oauth2 = { enabled: true, token_url: `http://${host}/token` };
  const outputs = [{ http_client: { url: `http://${host}/rows`, oauth2 } }, { websocket: { url: `ws://${host}` } }];
  const { code } = await workspace().run(
    { input: generating(['row']), output: { broker: { outputs } } },
    { env: { HTTP_PROXY: new URL(proxy.url).host, NO_PROXY: expected.NO_PROXY, no_proxy: '' } },
  );

  const paths = ({ requests }: typeof target) => requests.map(({ url }) => new URL(url, target.url).pathname);
  expect([code, frames]).toEqual([0, ['row']]);
  expect(paths(target)).toEqual(expected.direct);
  expect([...paths(proxy), ...tunnels]).toEqual(expected.proxied);
});
