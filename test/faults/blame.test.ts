/** What the suite's cases leave open: the edges of telling a bad row from a broken server, and of waiting. */
import { createServer, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { bufferSpace } from '../support/buffer.ts';
import { concurrentTest as test } from '../support/cleanup.ts';
import { idOf } from '../support/conformance/load.ts';
import { padded } from '../support/faults/account.ts';
import { clocks, pass, slowLink, SPEED, within } from '../support/faults/time.ts';
import { httpDestination, relayed, socketDestination, webSocketDestination } from '../support/faults/web.ts';
import { numbered } from '../support/messages.ts';

const BUFFER = { sqlite: { path: 'buffer.db' } };

/** Runs a finite job on these lines. */
function job(lines: string[], config: object) {
  const space = bufferSpace();
  const input = { stdin: { max_buffer: 4e6 } };
  const options = { stdin: lines.join('\n'), env: clocks(space.path('clock')) };
  const letters = async () =>
    (await space.json('dead', 'show', 'buffer.db')).map(({ batch }) => idOf(batch[0].payload));
  return { ...space.start({ input, buffer: BUFFER, ...config }, options), letters };
}

async function answering(answer: (id: string, response: ServerResponse) => unknown) {
  const { relay } = await relayed(
    createServer(async (request, response) => {
      await answer(idOf(await text(request).catch(() => '')), response);
      response.end('done');
    }),
  );
  return { relay, url: `http://${relay.address}/` };
}

test('a job whose last row always gets a 500 ends, with that row set aside', async () => {
  const { http_client, arrived } = await httpDestination(500);
  const { exited, letters } = job(['m0', 'm1', 'bad'], { output: { http_client } });
  expect((await exited).code).toBe(1);
  expect([arrived(), await letters()]).toEqual([['m0', 'm1'], ['bad']]);
});

test('a job whose server has only ever answered 500 waits for it', async () => {
  const { http_client, arrived, refuseAll } = await httpDestination();
  const repair = refuseAll();
  const { exited } = job(['m0'], { output: { http_client } });
  await pass(45);
  repair();
  expect((await exited).code).toBe(0);
  expect(arrived()).toEqual(['m0']);
});

test('a job whose rows all get a 400 ends, and sends each once', async () => {
  const asked: string[] = [];
  const { url } = await answering((id, response) => (asked.push(id), (response.statusCode = 400)));
  const { exited, letters } = job(numbered(10), { output: { http_client: { url } } });
  expect((await exited).code).toBe(1);
  expect([asked, await letters()]).toEqual([numbered(10), numbered(10)]);
});

test('a server that often answers 500 gets every row, in order', async () => {
  const arrived: string[] = [];
  let requests = 0;
  const { url } = await answering((id, response) => (++requests % 7 ? (response.statusCode = 500) : arrived.push(id)));
  const { code } = await job(numbered(5), { output: { http_client: { url } } }).exited;
  expect({ code, arrived }).toEqual({ code: 0, arrived: numbered(5) });
});

test('a row that always gets a 500 from the server of a processor is set aside', async () => {
  const { url } = await answering((id, response) => (response.statusCode = id === 'bad' ? 500 : 200));
  const processors = [{ branch: { processors: [{ http: { url } }] } }];
  const { exited, letters } = job(['m0', 'bad', 'm1'], { pipeline: { processors }, output: { stdout: {} } });
  expect(await exited).toMatchObject({ code: 1, lines: ['m0', 'm1'] });
  expect(await letters()).toEqual(['bad']);
});

test('rows wait while the server of a processor answers 500 to all', async () => {
  let isBroken = false;
  const { url } = await answering((id, response) => {
    response.statusCode = isBroken ? 500 : 200;
    if (id === 'm0') isBroken = true;
  });
  const processors = [{ branch: { processors: [{ http: { url } }] } }];
  const { exited } = job(numbered(3), { pipeline: { processors, threads: 1 }, output: { stdout: {} } });
  await pass(30);
  isBroken = false;
  expect(await exited).toMatchObject({ code: 0, lines: numbered(3) });
});

for (const status of [503, 429]) {
  test(`Retry-After on a ${status} is honoured, also after the last of the retries`, async () => {
    const times: number[] = [];
    const { url } = await answering((_, response) => {
      if (times.push(performance.now()) < 3) response.writeHead(status, { 'Retry-After': '8' });
    });
    expect((await job(['m0'], { output: { http_client: { url, retries: 1 } } }).exited).code).toBe(0);
    expect(times).toHaveLength(3);
    for (const at of [1, 2]) expect(times[at]! - times[at - 1]!).toBeGreaterThan(7900 / SPEED);
  });
}

test('a link that is slower than expected gets a large message through', async () => {
  const { http_client, relay, arrived } = await httpDestination();
  relay.slowDown({ ...slowLink(16_000), bytesPerSecond: 6000 * SPEED });
  const { code, log } = await job([padded('m0', 150_000)], { output: { http_client } }).exited;
  expect({ code, arrived: new Set(arrived()) }, log).toEqual({ code: 0, arrived: new Set(['m0']) });
});

test('a response that comes slowly is waited for', async () => {
  const { url, relay } = await answering((_, response) => response.write('.'.repeat(300_000)));
  relay.slowDown(slowLink());
  const processors = [{ http: { url } }, { mapping: 'root = content().length()' }];
  const { code, lines, log } = await job(['m0'], { pipeline: { processors }, output: { stdout: {} } }).exited;
  expect({ code, lines, connections: relay.connections() }, log).toEqual({
    code: 0,
    lines: ['300004'],
    connections: 1,
  });
});

test('a message that is too large for a WebSocket server is set aside', async () => {
  const { relay, arrived } = await webSocketDestination();
  const output = { websocket: { url: `ws://${relay.address}/` } };
  const { exited, letters } = job(['m0', padded('large', 2_500_000), 'm1'], { output });
  expect((await exited).code).toBe(1);
  expect([[...new Set(arrived())], await letters()]).toEqual([['m0', 'm1'], ['large']]);
});

test('a server that takes its time is left alone for as long as `timeout` says', async () => {
  const asked: string[] = [];
  const { url } = await answering((id) => (asked.push(id), pass(45)));
  const { exited } = job(['m0'], { output: { http_client: { url, timeout: '2m' } } });
  await within(60, () => expect(asked).toEqual(['m0']));
  expect({ code: (await exited).code, asked }).toEqual({ code: 0, asked: ['m0'] });
});

test('a job that writes to a socket ends only when TCP has delivered it all', async () => {
  const { relay } = await socketDestination();
  relay.slowDown(slowLink(16_000));
  const lines = numbered(200).map((id) => padded(id, 5000));
  expect((await job(lines, { output: { socket: { network: 'tcp', address: relay.address } } }).exited).code).toBe(0);
  // The rest is in the relay's own buffers.
  expect(relay.traffic('up').bytes).toBeGreaterThan(500_000);
});

test('a processor is not held up for ever by a first row that always gets a 500', async () => {
  const { url } = await answering((id, response) => (response.statusCode = id === 'bad' ? 500 : 200));
  const processors = [{ branch: { processors: [{ http: { url } }] } }];
  const { exited, letters } = job(['bad', 'm0'], { pipeline: { processors, threads: 1 }, output: { stdout: {} } });
  expect(await exited).toMatchObject({ code: 1, lines: ['m0'] });
  expect(await letters()).toEqual(['bad']);
});
