/** A destination that the test controls: it can keep messages waiting, and refuse chosen ones. */
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from '../cleanup.ts';
import { HOST } from '../servers/process.ts';
import { idOf } from './load.ts';

export async function startGate() {
  const delivered: string[] = [];
  const toRefuse = new Set<string>();
  let waiting: { id: string; response: ServerResponse }[] | undefined;

  function answer(id: string, response: ServerResponse) {
    if (toRefuse.delete(id)) response.statusCode = 400;
    else delivered.push(id);
    response.end();
  }

  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    if (waiting === undefined) answer(idOf(body), response);
    else waiting.push({ id: idOf(body), response });
  }).listen(0, HOST);
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });

  return {
    output: {
      http_client: {
        url: `http://${HOST}:${(server.address() as AddressInfo).port}/`,
        timeout: '5m',
        max_in_flight: 4,
      },
    },
    delivered,
    refuseOnce: (ids: string[]) => ids.forEach((id) => toRefuse.add(id)),
    hold: () => void (waiting = []),
    held: () => waiting?.length ?? 0,
    /** Answers those that wait, and all later ones at once. */
    open() {
      for (const { id, response } of waiting ?? []) answer(id, response);
      waiting = undefined;
    },
    /** Drops those that wait, undelivered, and opens. */
    forget() {
      server.closeAllConnections();
      waiting = undefined;
    },
  };
}
