import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { createWebSocketStream, WebSocketServer } from 'ws';
import { mqttClient, uniqueName } from '../../support/broker-clients.ts';
import { makeCertificates } from '../../support/certificates.ts';
import { inputTrials } from '../../support/conformance/inputs.ts';
import { outputTrials } from '../../support/conformance/outputs.ts';
import { generating, notingRefusals, numbered, refusals, showing, shown } from '../../support/messages.ts';
import { relayTo } from '../../support/relay.ts';
import { startReady } from '../../support/running.ts';
import { startMosquitto } from '../../support/servers/mosquitto.ts';
import { eventually, workspace } from '../../support/tiffin.ts';

const broker = await startMosquitto({ settings: ['set_tcp_nodelay true'] });
afterAll(broker.remove);
const urls = [broker.url];

async function ownBroker(options: Parameters<typeof startMosquitto>[0]) {
  const own = await startMosquitto(options);
  onTestFinished(own.remove);
  return own;
}

async function subscriber(url: string, topic: string, options = {}) {
  const made = await mqttClient(url, options);
  await made.client.subscribeAsync(topic, { qos: 1 });
  return made;
}

for (const [protocol_version, qos] of [
  ['auto', 1],
  ['3.1.1', 2],
] as const) {
  inputTrials(`mqtt (${protocol_version}, QoS ${qos})`, { resumes: true, hasConnection: true }, async () => {
    const [topic, relay, { client }] = [
      uniqueName(),
      await relayTo(broker.port),
      await mqttClient(broker.url, { protocolVersion: 5 }),
    ];
    return {
      input: { mqtt: { urls: [relay.address], topics: [topic], client_id: topic, protocol_version, qos } },
      async supply(payloads) {
        // Mosquitto takes twenty at a time, and the client does not count.
        for (let at = 0; at < payloads.length; at += 20) {
          await Promise.all(payloads.slice(at, at + 20).map((payload) => client.publishAsync(topic, payload, { qos })));
        }
      },
      cut: relay.cut,
    };
  });

  outputTrials(`mqtt (${protocol_version}, QoS ${qos})`, { hasConnection: true }, async (field) => {
    const [topic, relay] = [uniqueName(), await relayTo(broker.port)];
    const { payloads } = await subscriber(broker.url, topic);
    return {
      output: { mqtt: { urls: [relay.address], topic: field(topic), protocol_version, qos } },
      relay,
      arrived: payloads,
    };
  });
}

describe('the input', () => {
  test("gives bytes as they came, with Bento's metadata and MQTT 5's properties", async () => {
    const topic = uniqueName();
    const { client } = await mqttClient(broker.url, { protocolVersion: 5 });
    await client.publishAsync(`${topic}/kept`, Buffer.of(0, 255), { qos: 1, retain: true });
    const tiffin = await startReady({ input: { mqtt: { urls, topics: [`${topic}/#`] } }, output: showing });
    const properties = {
      userProperties: { line: '7', mqtt_topic: 'forged' },
      contentType: 'text/plain',
      responseTopic: 'back',
    };
    await client.publishAsync(`${topic}/é`, '', { qos: 0, properties });

    await eventually(() => expect(tiffin.lines()).toHaveLength(2));
    const [kept, plain] = shown(tiffin.lines());
    expect(kept.base64).toBe('AP8=');
    expect(kept.meta).toEqual({
      mqtt_topic: `${topic}/kept`,
      mqtt_qos: 1,
      mqtt_retained: true,
      mqtt_duplicate: false,
      mqtt_message_id: 1,
    });
    expect(plain.payload).toBe('');
    expect(plain.meta).toEqual({
      mqtt_topic: `${topic}/é`,
      mqtt_qos: 0,
      mqtt_retained: false,
      mqtt_duplicate: false,
      mqtt_message_id: 0,
      line: '7',
      mqtt_content_type: 'text/plain',
      mqtt_response_topic: 'back',
    });
  });

  test('shares a subscription among instances', async () => {
    const topic = uniqueName();
    const config = { input: { mqtt: { urls, topics: [`$share/workers/${topic}`] } }, output: { stdout: {} } };
    const workers = await Promise.all([startReady(config), startReady(config)]);
    const { client } = await mqttClient(broker.url);
    await Promise.all(numbered(100).map((payload) => client.publishAsync(topic, payload, { qos: 1 })));

    await eventually(() => expect(workers.flatMap((worker) => worker.lines()).sort()).toEqual(numbered(100).sort()));
    for (const worker of workers) expect(worker.lines()).not.toEqual([]);
  });

  test('stays connected while it is not reading for longer than the keepalive', async () => {
    const topic = uniqueName();
    const tiffin = await startReady({
      input: { mqtt: { urls, topics: [topic], qos: 0, keepalive: 1 } },
      pipeline: {
        threads: 1,
        processors: [{ sleep: { duration: '${! if content() == "first" { "4s" } else { "0s" } }' } }],
      },
      output: { drop: {} },
    });
    const { client } = await mqttClient(broker.url);
    for (const payload of ['first', ...Array(24).fill(Buffer.alloc(2 ** 20))])
      await client.publishAsync(topic, payload, { qos: 1 });

    await eventually(async () => expect(await tiffin.metric('output_sent')).toBe(25));
    expect(await tiffin.metric('input_connection_lost')).toBe(0);
  });

  test('says so when the broker grants only QoS 0', async () => {
    const { url } = await ownBroker({ settings: ['max_qos 0'] });
    const tiffin = await startReady({ input: { mqtt: { urls: [url], topics: ['a'] } }, output: { drop: {} } });
    await eventually(() => expect(tiffin.log()).toContain('granted only QoS 0 for a, so delivery is at most once'));
  });

  test('leaves its will when killed, and not when stopped', async () => {
    const topic = uniqueName();
    const { payloads } = await subscriber(broker.url, topic);
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      const will = { enabled: true, topic, payload: signal, qos: 1 };
      await (
        await startReady({ input: { mqtt: { urls, topics: ['none'], will } }, output: { drop: {} } })
      ).stop(signal);
    }
    await eventually(() => expect(payloads()).toEqual(['SIGKILL']));
  });
});

describe('the output', () => {
  test('keeps order past the end of the packet ids', async () => {
    const topic = uniqueName();
    const { payloads, received } = await subscriber(broker.url, topic, {
      protocolVersion: 5,
      properties: { receiveMaximum: 1000 },
    });
    const { code } = await workspace().run({
      input: { generate: { count: 66_000, interval: '', mapping: 'root = counter() - 1' } },
      output: { mqtt: { urls, topic } },
    });
    expect(code).toBe(0);
    await eventually(() => expect(received.length).toBe(66_000));
    expect(payloads().join()).toBe(numbered(66_000, '').join());
  });

  test.each([0, 1, 2])('at QoS %i, refuses a bad topic or too large a message, and sends the rest', async (qos) => {
    const { url } = await ownBroker({ settings: ['max_packet_size 2000'] });
    const { received } = await subscriber(url, '#');
    const topics = ['a/1', '', 'a/+', 'a/#', 'a\u0000', 'a\nb', '$SYS/x', '/'.repeat(300), 'a/2'];
    const space = workspace();
    await space.run({
      input: generating([
        ...topics.map((topic) => ({ topic })),
        { topic: 'big', fill: 'x'.repeat(2000) },
        { topic: 'a/3' },
      ]),
      output: notingRefusals({ mqtt: { urls: [url], topic: '${! this.topic }', qos } }),
    });

    await eventually(() => expect(received.map(({ topic }) => topic)).toEqual(['a/1', 'a/2', 'a/3']));
    const reasons = [/empty/, /wildcard/, /wildcard/, /control/, /control/, /broker's own/, /levels/, /at most 2000/];
    expect(refusals(space)).toEqual(reasons.map((reason) => expect.stringMatching(reason)));
  });

  test('takes a message that the broker turns down for its size as a refusal', async () => {
    const { url } = await ownBroker({ settings: ['message_size_limit 10'] });
    const { payloads } = await subscriber(url, 'a');
    const space = workspace();
    await space.run({
      input: generating(['one', 'far too long for it', 'two']),
      output: notingRefusals({ mqtt: { urls: [url], topic: 'a' } }),
    });
    await eventually(() => expect(payloads()).toEqual(['one', 'two']));
    expect(refusals(space)).toEqual([expect.stringContaining('too large')]);
  });

  test('does not count a forbidden publish as delivered', async () => {
    const { url } = await ownBroker({ acl: 'topic readwrite allowed\n' });
    const tiffin = workspace().start({
      input: generating(['one']),
      output: { mqtt: { urls: [url], topic: 'forbidden' } },
    });
    await eventually(() => expect(tiffin.log()).toContain('not authorized'));
    expect(tiffin.child.exitCode).toBeNull();
  });

  test('gives up on a connection that has gone silent, and delivers on the next', async () => {
    const [topic, relay] = [uniqueName(), await relayTo(broker.port)];
    const { payloads } = await subscriber(broker.url, topic);
    const tiffin = await startReady({
      input: { stdin: {} },
      output: { mqtt: { urls: [relay.address], topic, write_timeout: '100ms' } },
    });
    relay.lose();
    tiffin.child.stdin.end('slow\n');
    await eventually(() => expect(tiffin.log()).toContain('no progress for 0.1s'));
    relay.cut();
    expect((await tiffin.exited).code).toBe(0);
    await eventually(() => expect(payloads()).toContain('slow'));
  });

  test('sends chosen metadata, and retains by message', async () => {
    const topic = uniqueName();
    await workspace().run({
      input: {
        ...generating([{ keep: false }, { keep: true }]),
        processors: [{ mutation: 'meta row_id = 5\nmeta other = 1' }],
      },
      output: {
        mqtt: {
          urls,
          topic: `${topic}/\${! this.keep }`,
          retained_interpolated: '${! this.keep }',
          metadata: { include_prefixes: ['row_'] },
        },
      },
    });
    const { received } = await subscriber(broker.url, `${topic}/#`, { protocolVersion: 5 });
    await eventually(() =>
      expect(received.map((packet) => [packet.topic, { ...packet.properties?.userProperties }])).toEqual([
        [`${topic}/true`, { row_id: '5' }],
      ]),
    );
  });
});

describe('connecting', () => {
  /** Sends a message out and reads it back with the same settings. */
  async function roundTrip(settings: object) {
    const topic = uniqueName();
    const reader = await startReady({ input: { mqtt: { ...settings, topics: [topic] } }, output: { stdout: {} } });
    await workspace().run({ input: generating(['hello']), output: { mqtt: { ...settings, topic } } });
    await eventually(() => expect(reader.lines()).toEqual(['hello']));
  }

  test('with TLS, a client certificate and a password', async () => {
    const { ca, server, client, remove } = makeCertificates();
    onTestFinished(remove);
    const login = { user: 'plant', password: 'p@ss/word' };
    const { port } = await ownBroker({
      login,
      settings: [
        `cafile ${ca.certFile}`,
        `certfile ${server.certFile}`,
        `keyfile ${server.keyFile}`,
        'require_certificate true',
      ],
    });
    const client_certs = [{ cert_file: client.certFile, key_file: client.keyFile }];
    const good = {
      urls: [`ssl://127.0.0.1:${port}`],
      ...login,
      tls: { enabled: true, root_cas_file: ca.certFile, client_certs },
    };
    await roundTrip(good);

    for (const [change, complaint] of [
      [{ password: 'wrong-secret' }, /not authorized/],
      [{ tls: { enabled: true, client_certs } }, /certificate/],
    ] as const) {
      const tiffin = workspace().start({
        input: generating(['x']),
        output: { mqtt: { ...good, ...change, topic: 'a' } },
      });
      await eventually(() => expect(tiffin.log()).toMatch(complaint));
      expect((await tiffin.stop('SIGKILL')).log).not.toMatch(/wrong-secret|p@ss/);
    }
  });

  test('over a WebSocket, after a server that is down', async () => {
    const bridge = new WebSocketServer({ host: '127.0.0.1', port: 0, path: '/mqtt' });
    onTestFinished(() => bridge.close());
    bridge.on('connection', (socket) => {
      const stream = createWebSocketStream(socket).on('error', () => {});
      stream.pipe(connect(broker.port, '127.0.0.1').on('error', () => {})).pipe(stream);
    });
    await once(bridge, 'listening');
    const down = await ownBroker({});
    await down.stop();
    await roundTrip({ urls: [`${down.url},ws://127.0.0.1:${(bridge.address() as AddressInfo).port}/mqtt`] });
  });

  test('not to a WebSocket server that sends text', async () => {
    const server = new WebSocketServer({ host: '127.0.0.1', port: 0 }).on('connection', (socket) => socket.send('hi'));
    onTestFinished(() => server.close());
    await once(server, 'listening');
    const url = `ws://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const tiffin = workspace().start({ input: { mqtt: { urls: [url], topics: ['a'] } }, output: { drop: {} } });
    await eventually(() => expect(tiffin.log()).toContain('the server sent text'));
  });

  test('not with a filter or a will that the specification forbids', async () => {
    const mqtt = { urls, topics: ['a/#/b'], will: { enabled: true, topic: 'a/+' } };
    const { code, log } = await workspace().run({ input: { mqtt }, output: { drop: {} } });
    expect(code).toBe(1);
    expect(log).toContain('the filter goes on after #');
    expect(log).toContain('the topic of the will holds a wildcard');
  });

  test('to a broker that lacks MQTT 5', async () => {
    const { Aedes } = await import('aedes');
    const old = await Aedes.createBroker();
    const server = createServer(old.handle).listen(0, '127.0.0.1');
    onTestFinished(() => {
      old.close();
      server.close();
    });
    await once(server, 'listening');
    await roundTrip({ urls: [`127.0.0.1:${(server.address() as AddressInfo).port}`] });
  });
});
