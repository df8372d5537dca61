import { createServer as createHttpServer } from 'node:http';
import { connect, createServer } from 'node:net';
import { Aedes } from 'aedes';
import { generate, parser } from 'mqtt-packet';
import { expect } from 'vitest';
import { createWebSocketStream, WebSocketServer } from 'ws';
import { mqttClient } from '../support/broker-clients.ts';
import { bufferSpace } from '../support/buffer.ts';
import { concurrentTest, onTestFinished } from '../support/cleanup.ts';
import { idOf } from '../support/conformance/load.ts';
import { padded } from '../support/faults/account.ts';
import { outputFaults, runThoseAlone } from '../support/faults/outputs.ts';
import { clocks, IS_REAL_TIME, pass, slowLink, within } from '../support/faults/time.ts';
import { relayed } from '../support/faults/web.ts';
import { numbered } from '../support/messages.ts';
import { relayTo } from '../support/relay.ts';
import { startMosquitto } from '../support/servers/mosquitto.ts';
import { HOST } from '../support/servers/process.ts';
import { eventually } from '../support/tiffin.ts';

const ACL = 'topic readwrite good\n';
const TOPIC_BY_ID = '${! if content().string().has_prefix("bad") { "bad" } else { "good" } }';

/** A broker that takes the topic `good`, with a subscriber to it. */
async function destination(settings: string[] = []) {
  const server = await startMosquitto({ settings: ['set_tcp_nodelay true', ...settings], acl: ACL });
  onTestFinished(server.remove);
  const { client, payloads } = await mqttClient(server.url, { clientId: 'watcher', clean: false });
  await client.subscribeAsync('good', { qos: 1 });
  const relay = await relayTo(server.port);
  return {
    server,
    relay,
    mqtt: { urls: [relay.address], topic: 'good' },
    arrived: () => payloads().map(idOf),
    // With an ACL, Mosquitto queues nothing for a session that it has restored until its client is back.
    rejoin: () => eventually(() => expect(client.connected).toBe(true)),
    refuseAll: () => server.replaceAcl('topic read good\n').then(() => () => server.replaceAcl(ACL)),
  };
}

outputFaults('mqtt', { window: 20, canBePicky: true, canRefuseAll: true }, async () => {
  const { mqtt, ...rig } = await destination();
  return { ...rig, output: { mqtt: { ...mqtt, topic: TOPIC_BY_ID } } };
});

// Its bad rows are too large, and the broker hangs up on them.
outputFaults('mqtt (3.1.1)', { canBePicky: true, longRun: 20 }, async ({ picky }) => {
  const { mqtt, ...rig } = await destination(picky ? ['max_packet_size 1000'] : []);
  const inflating = { mapping: 'root = if content().string().has_prefix("bad") { content().string().repeat(9) }' };
  return {
    ...rig,
    output: { mqtt: { ...mqtt, protocol_version: '3.1.1' }, ...(picky && { processors: [inflating] }) },
  };
});

// It is here for its share of the link, which only real time shows.
if (IS_REAL_TIME) {
  outputFaults('mqtt (1,024 in flight)', {}, async () => {
    const { mqtt, ...rig } = await destination(['max_inflight_messages 1024']);
    return { ...rig, output: { mqtt } };
  });
}

/** Sends these through the buffer to an `mqtt` output. */
function sending(payloads: string[], mqtt: object, { hasOwnClock = true } = {}) {
  const space = bufferSpace();
  const tiffin = space.start(
    { input: { stdin: { max_buffer: 2_000_000 } }, buffer: { sqlite: { path: 'buffer.db' } }, output: { mqtt } },
    { env: hasOwnClock ? clocks(space.path('clock')) : {} },
  );
  tiffin.child.stdin.write(payloads.map((payload) => `${payload}\n`).join(''));
  const deadLetters = async () =>
    (await space.json('dead', 'show', 'buffer.db')).map(({ batch, error }) => `${idOf(batch[0].payload)}: ${error}`);
  return { ...tiffin, space, deadLetters };
}

for (const [setting, limit, protocol_version, complaint] of [
  [{ retained: true }, 'retain_available false', '5', 'retained is true, and the broker does not retain'],
  [{ qos: 2 }, 'max_qos 1', '5', 'qos is 2, and the broker takes at most 1'],
  [{ topic: 'bad' }, '', '5', 'not authorized, for the topic \\"bad\\"'],
  [{ retained: true }, 'retain_available false', '3.1.1', 'the setting of qos or retained'],
] as const) {
  concurrentTest(
    `mqtt ${protocol_version}: keeps its rows, and says why, under ${JSON.stringify(setting)}`,
    async () => {
      const { mqtt, arrived } = await destination([limit]);
      const tiffin = sending(numbered(30), { ...mqtt, ...setting, protocol_version });
      await within(30, () => expect(tiffin.log()).toContain(complaint));
      await pass(20);
      expect(await tiffin.deadLetters()).toEqual([]);
      expect([(await tiffin.space.status()).messages, arrived()]).toEqual([30, []]);
    },
  );
}

for (const [protocol_version, reason] of [
  ['5', 'the broker does not retain'],
  ['3.1.1', 'the broker hung up'],
]) {
  concurrentTest(`mqtt ${protocol_version}: sets aside only the row that the broker cannot retain`, async () => {
    const { mqtt, arrived } = await destination(['retain_available false']);
    const retained_interpolated = '${! content() == "bad" }';
    const tiffin = sending(['early', 'bad', 'late'], { ...mqtt, protocol_version, retained_interpolated });
    await within(30, () => expect([...new Set(arrived())], tiffin.log()).toEqual(['early', 'late']));
    await within(30, async () =>
      expect(await tiffin.deadLetters()).toEqual([expect.stringContaining(`bad: ${reason}`)]),
    );
  });
}

concurrentTest('mqtt: does not blame a large message for resets in the middle of its upload', async () => {
  const { mqtt, relay, arrived } = await destination();
  relay.slowDown(slowLink(64_000));
  const tiffin = sending(['early', padded('large', 400_000), 'late'], { ...mqtt, protocol_version: '3.1.1' });
  for (let resets = 0; resets < 5; resets++) {
    const before = relay.traffic('up').bytes;
    await within(60, () => expect(relay.traffic('up').bytes - before).toBeGreaterThan(180_000));
    relay.reset();
    relay.slowDown(slowLink(64_000));
  }
  await within(60, () => expect([...new Set(arrived())], tiffin.log()).toEqual(['early', 'large', 'late']));
  expect(await tiffin.deadLetters()).toEqual([]);
  expect(tiffin.log()).not.toContain('hung up');
});

concurrentTest('mqtt: waits for a slow upload over a WebSocket', async () => {
  const { server, arrived } = await destination();
  const bridge = createHttpServer();
  new WebSocketServer({ server: bridge }).on('connection', (socket) => {
    const stream = createWebSocketStream(socket).on('error', () => {});
    stream.pipe(connect(server.port, HOST).on('error', () => {})).pipe(stream);
  });
  const { relay } = await relayed(bridge);
  relay.slowDown(slowLink());
  const tiffin = sending([padded('large', 800_000), 'late'], { urls: [`ws://${relay.address}`], topic: 'good' });
  await within(90, () => expect(arrived(), tiffin.log()).toEqual(['large', 'late']));
  expect(tiffin.log()).not.toContain('Cannot');
});

// Mosquitto counts a part of a packet as a sign of life. Aedes keeps to the letter of the specification.
for (const [keepaliveLimit, qos] of [
  [0, 0],
  [3, 1],
]) {
  const broker = keepaliveLimit ? 'a broker that limits the keepalive' : 'a strict broker';
  concurrentTest(`mqtt: gets a packet that outlasts the keepalive to ${broker}`, async () => {
    const aedes = await Aedes.createBroker({ keepaliveLimit });
    onTestFinished(() => aedes.close());
    const ids: string[] = [];
    let timeouts = 0;
    aedes.on('publish', ({ topic, payload }) => topic === 'good' && ids.push(idOf(payload.toString())));
    aedes.on('keepaliveTimeout', () => timeouts++);
    const { relay } = await relayed(createServer(aedes.handle));
    relay.slowDown({ bytesPerSecond: 100_000, roundTripMs: 20, bufferBytes: Infinity });
    const mqtt = { urls: [relay.address], topic: 'good', protocol_version: '3.1.1', keepalive: 1, qos };
    const tiffin = sending([padded('large', 220_000), 'late'], mqtt, { hasOwnClock: false });
    await eventually(() => expect(ids, tiffin.log()).toEqual(['large', 'late']), 60_000);
    expect(timeouts).toBeGreaterThan(0);
    expect(tiffin.log()).toContain('Asking for a keepalive of 4s');
  });
}

for (const [reasonCode, reason] of [
  [0x87, 'not authorized'],
  [0x8d, "the broker's own keepalive"],
] as const) {
  concurrentTest(`mqtt: sets aside a row that a broker disconnects for: ${reason}`, async () => {
    const ids: string[] = [];
    const version = { protocolVersion: 5 };
    const broker = createServer((socket) => {
      const reader = parser(version).on('packet', (packet) => {
        if (socket.writableEnded) return;
        const welcome = { reasonCode: 0, sessionPresent: false, properties: { serverKeepAlive: 30 } };
        if (packet.cmd === 'connect') socket.write(generate({ cmd: 'connack', ...welcome }, version));
        if (packet.cmd !== 'publish') return;
        if (packet.payload.toString() === 'bad')
          return socket.end(generate({ cmd: 'disconnect', reasonCode }, version));
        ids.push(packet.payload.toString());
        socket.write(generate({ cmd: 'puback', messageId: packet.messageId }, version));
      });
      socket.on('data', (chunk) => reader.parse(chunk));
    });
    const { relay } = await relayed(broker);
    const tiffin = sending(['early', 'bad', 'late'], { urls: [relay.address], topic: 'good' });
    await within(30, () => expect(ids, tiffin.log()).toEqual(['early', 'late']));
    await within(30, async () =>
      expect(await tiffin.deadLetters()).toEqual([expect.stringMatching(`^bad: .*${reason}`)]),
    );
  });
}

runThoseAlone();
