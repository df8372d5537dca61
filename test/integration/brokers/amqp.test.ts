import { afterAll, describe, expect, test } from 'vitest';
import { amqpChannel, uniqueName } from '../../support/broker-clients.ts';
import { makeCertificates } from '../../support/certificates.ts';
import { inputTrials } from '../../support/conformance/inputs.ts';
import { outputTrials } from '../../support/conformance/outputs.ts';
import { generating, notingRefusals, numbered, refusals, showing, shown } from '../../support/messages.ts';
import { relayTo } from '../../support/relay.ts';
import { startReady } from '../../support/running.ts';
import { startRabbitmq } from '../../support/servers/rabbitmq.ts';
import { eventually, freePort, workspace } from '../../support/tiffin.ts';

const certificates = makeCertificates();
afterAll(certificates.remove);
const tlsPort = await freePort();
const server = await startRabbitmq({
  plugins: ['rabbitmq_auth_mechanism_ssl'],
  settings: [
    'max_message_size = 1000000',
    // The name in the client's certificate.
    'default_user = client',
    'default_pass = s3cret',
    'auth_mechanisms.1 = PLAIN',
    'auth_mechanisms.2 = EXTERNAL',
    'ssl_cert_login_from = common_name',
    `listeners.ssl.1 = 127.0.0.1:${tlsPort}`,
    `ssl_options.cacertfile = ${certificates.ca.certFile}`,
    `ssl_options.certfile = ${certificates.server.certFile}`,
    `ssl_options.keyfile = ${certificates.server.keyFile}`,
    'ssl_options.verify = verify_peer',
  ],
});
afterAll(server.remove);
const urlAt = (port: number) => `amqp://client:s3cret@127.0.0.1:${port}/`;
const urls = [urlAt(server.port)];

async function newQueue(options = {}, queue = uniqueName()) {
  const channel = await amqpChannel(urls[0]);
  await channel.assertQueue(queue, { durable: false, ...options });
  return {
    queue,
    channel,
    add: (payloads: string[]) => {
      for (const payload of payloads) channel.sendToQueue(queue, Buffer.from(payload));
      return channel.waitForConfirms();
    },
    listen: async () => {
      const received = [];
      await channel.consume(queue, (message) => received.push(message), { noAck: true });
      return { received, payloads: () => received.map(({ content }) => content.toString()) };
    },
  };
}

inputTrials('amqp_0_9', { resumes: true, hasConnection: true }, async () => {
  const [{ queue, add }, relay] = [await newQueue(), await relayTo(server.port)];
  return { input: { amqp_0_9: { urls: [urlAt(relay.port)], queue } }, supply: add, cut: relay.cut };
});

outputTrials('amqp_0_9', { hasConnection: true }, async (field) => {
  const [{ queue, listen }, relay] = [await newQueue(), await relayTo(server.port)];
  return {
    output: { amqp_0_9: { urls: [urlAt(relay.port)], exchange: '', key: field(queue) } },
    relay,
    arrived: (await listen()).payloads,
  };
});

describe('the input', () => {
  test("declares its queue and bindings, and gives Bento's metadata", async () => {
    const queue = uniqueName();
    const tiffin = await startReady({
      input: {
        amqp_0_9: {
          urls,
          queue,
          consumer_tag: 'me',
          queue_declare: { enabled: true },
          bindings_declare: [{ exchange: 'amq.topic', key: `${queue}.*` }],
        },
      },
      output: showing,
    });
    const headers = {
      'row-id': 7,
      empty: '',
      binary: Buffer.of(255),
      nested: { 'in-side': [true, 1.5] },
      at: { '!': 'timestamp', value: 1_700_000_000 },
      price: { '!': 'decimal', value: { places: 2, digits: 5 } },
    };
    (await amqpChannel(urls[0])).publish('amq.topic', `${queue}.a`, Buffer.of(0, 255), {
      headers,
      persistent: true,
      contentType: 'a/b',
      messageId: 'm',
      timestamp: 5,
    });

    await eventually(() => expect(tiffin.lines()).toHaveLength(1));
    const [{ base64, meta }] = shown(tiffin.lines());
    expect(base64).toBe('AP8=');
    expect(meta).toEqual({
      row_id: '7',
      binary: '/w==',
      nested_in_side_0: 'true',
      nested_in_side_1: '1.5',
      at: '2023-11-14T22:13:20Z',
      price: '0.05',
      amqp_content_type: 'a/b',
      amqp_delivery_mode: '2',
      amqp_priority: '0',
      amqp_message_id: 'm',
      amqp_timestamp: '5',
      amqp_consumer_tag: 'me',
      amqp_delivery_tag: '1',
      amqp_redelivered: 'false',
      amqp_exchange: 'amq.topic',
      amqp_routing_key: `${queue}.a`,
    });
  });

  test('rejects a message whose error matches, and no other', async () => {
    const dead = await newQueue();
    const { queue, add } = await newQueue({ deadLetterExchange: '', deadLetterRoutingKey: dead.queue });
    await add(['good', 'bad', 'fine']);
    const tiffin = await startReady({
      input: { amqp_0_9: { urls, queue, nack_reject_patterns: ['^no: .+$'] } },
      output: {
        switch: {
          cases: [
            { check: 'content() == "bad"', output: { reject: 'no: ${! content() }' } },
            { output: { stdout: {} } },
          ],
        },
      },
    });
    const { payloads } = await dead.listen();
    await eventually(() => expect([tiffin.lines(), payloads()]).toEqual([['good', 'fine'], ['bad']]));
  });

  test('with auto_ack reads more than one window, and carries on when its queue is made again', async () => {
    const { queue, add, channel } = await newQueue();
    await add(numbered(2500));
    const tiffin = await startReady({ input: { amqp_0_9: { urls, queue, auto_ack: true } }, output: { stdout: {} } });
    await eventually(() => expect(tiffin.lines()).toEqual(numbered(2500)));
    await channel.deleteQueue(queue);
    await (await newQueue({}, queue)).add(['again']);
    await eventually(() => expect(tiffin.lines().at(-1)).toBe('again'));
  });
});

describe('the output', () => {
  test('declares exchanges, and sets properties and headers', async () => {
    const { queue, channel, listen } = await newQueue();
    await channel.assertExchange(`${queue}-1`, 'fanout', { durable: false });
    await channel.bindQueue(queue, `${queue}-1`, '');
    const { received } = await listen();
    const { log } = await workspace().run({
      input: {
        ...generating([2, 1]),
        processors: [{ mutation: 'meta = {"row_id": 5, "list": ["a", 1.5], "object": {"!": "x"}, "skip_me": 1}' }],
      },
      output: {
        amqp_0_9: {
          urls,
          exchange: `${queue}-\${! content() }`,
          exchange_declare: { enabled: true, type: 'fanout', durable: false },
          key: 'a/b',
          mandatory: false,
          priority: '3',
          expiration: '60000',
          message_id: 'm${! content() }',
          metadata: { exclude_prefixes: ['skip'] },
        },
      },
    });
    await channel.checkExchange(`${queue}-2`);
    expect(log).toContain('the server dropped a message');
    await eventually(() => expect(received).toHaveLength(1));
    expect(received[0].fields.routingKey).toBe('a.b');
    expect(received[0].properties).toMatchObject({
      deliveryMode: 2,
      priority: 3,
      expiration: '60000',
      messageId: 'm1',
      contentType: 'application/octet-stream',
    });
    expect(received[0].properties.headers).toEqual({ 'row-id': 5, list: ['a', 1.5], object: '{"!":"x"}' });
  });

  test('refuses what is not valid or has no route, and sends the rest', async () => {
    const { queue: key, listen } = await newQueue();
    const [{ received }, space] = [await listen(), workspace()];
    const documents = [
      { key },
      { key: 'nowhere' },
      { key: 'k'.repeat(256) },
      { key, ttl: 'soon' },
      { key, meta: { CC: 'x' } },
      { key, meta: { a: 'x'.repeat(70_000) } },
      { key },
    ];
    await space.run({
      input: { ...generating(documents), processors: [{ mutation: 'meta = this.meta | {}' }] },
      output: notingRefusals({
        amqp_0_9: { urls, exchange: '', key: '${! this.key }', expiration: '${! this.ttl | "" }' },
      }),
    });
    await eventually(() => expect(received).toHaveLength(2));
    expect(refusals(space)).toEqual(
      [/no queue/, /255 bytes/, /expiration/, /CC/, /as headers/].map((reason) => expect.stringMatching(reason)),
    );
  });

  test('holds messages until their exchange has a binding', async () => {
    const { queue, channel, listen } = await newQueue();
    await channel.assertExchange(queue, 'fanout', { durable: false });
    const tiffin = workspace().start({
      input: generating(numbered(1000)),
      buffer: { sqlite: { path: 'buffer.db' } },
      output: { amqp_0_9: { urls, exchange: queue } },
    });
    await eventually(() => expect(tiffin.log()).toContain('no queue takes the key'));
    await channel.bindQueue(queue, queue, '');
    expect((await tiffin.exited).code).toBe(0);
    const { payloads } = await listen();
    await eventually(() => expect(new Set(payloads())).toEqual(new Set(numbered(1000))));
  });

  test('knows which of two equal bodies a headers exchange returned', async () => {
    const { queue, channel, listen } = await newQueue({ durable: true });
    await channel.assertExchange(queue, 'headers', { durable: false });
    await channel.bindQueue(queue, queue, '', { site: 'known' });
    const sites = ['known', 'other', 'known', 'other'].map((site, n) => ({ site, n, list: [n] }));
    const { lines } = await workspace().run({
      input: {
        generate: { ...generating(sites).generate, batch_size: 4 },
        processors: [{ mapping: 'meta = this\nroot = "same"' }],
      },
      output: {
        fallback: [
          { amqp_0_9: { urls, exchange: queue, exchange_declare: { type: 'headers' } } },
          { stdout: {}, processors: [{ mapping: 'root = @n' }] },
        ],
      },
    });
    const { received } = await listen();
    await eventually(() => expect(received.map(({ properties }) => properties.headers.n)).toEqual([0, 2]));
    expect(lines).toEqual(['1', '3']);
  });

  test('waits for a missing queue, and sets too large a message aside', async () => {
    const key = uniqueName();
    const tiffin = workspace().start({
      input: {
        ...generating(['one', 'two', 'big', 'three']),
        processors: [{ mapping: 'root = if content() == "big" { "x".repeat(1000001) }' }],
      },
      buffer: { sqlite: { path: 'buffer.db' } },
      output: { amqp_0_9: { urls, exchange: '', key, max_in_flight: 2 } },
    });
    await eventually(() => expect(tiffin.log()).toContain('no queue takes the key'));
    const { payloads } = await (await newQueue({}, key)).listen();
    expect((await tiffin.exited).log).toContain('accepts at most 1000000');
    await eventually(() => expect(new Set(payloads())).toEqual(new Set(['one', 'two', 'three'])));
  });
});

test('connects with TLS, by password or by certificate', async () => {
  const { queue: key, listen } = await newQueue();
  const { payloads } = await listen();
  const { ca, client } = certificates;
  const send = (payload: string, login: string, tls: object) =>
    workspace().start({
      input: generating([payload]),
      output: { amqp_0_9: { urls: [`amqps://${login}127.0.0.1:${tlsPort}`], exchange: '', key, tls } },
    });
  const trusting = { enabled: true, root_cas: ca.cert };
  await send('password', 'client:s3cret@', trusting).exited;
  await send('certificate', '', { ...trusting, client_certs: [{ cert: client.cert, key: client.key }] }).exited;

  for (const [tiffin, complaint] of [
    [send('x', 'client:wrong-secret@', trusting), 'ACCESS'],
    [send('x', 'client:s3cret@', {}), 'certificate'],
  ] as const) {
    await eventually(() => expect(tiffin.log()).toContain(complaint));
    expect(tiffin.log()).not.toMatch(/wrong-secret|s3cret/);
  }
  expect(payloads()).toEqual(['password', 'certificate']);
});
