import { copyFileSync } from 'node:fs';
import { headers, MsgHdrsImpl, nkeys } from '@nats-io/transport-node';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { natsClient, uniqueName } from '../../support/broker-clients.ts';
import { makeCertificates } from '../../support/certificates.ts';
import { inputTrials } from '../../support/conformance/inputs.ts';
import { outputTrials } from '../../support/conformance/outputs.ts';
import { generating, notingRefusals, numbered, refusals, showing, shown } from '../../support/messages.ts';
import { relayTo } from '../../support/relay.ts';
import { startReady } from '../../support/running.ts';
import { startNats } from '../../support/servers/nats.ts';
import { eventually, workspace } from '../../support/tiffin.ts';

const server = await startNats();
afterAll(server.remove);
const urls = [server.url];

async function ownServer(settings: string) {
  const own = await startNats(settings);
  onTestFinished(own.remove);
  return own;
}

async function newStream(settings = {}) {
  const name = uniqueName();
  const peer = await natsClient(server.url);
  await peer.manager.streams.add({ name, subjects: [`${name}.>`], ...settings });
  const subject = `${name}.a`;
  return {
    ...peer,
    name,
    subject,
    add: (payloads: string[]) =>
      Promise.all(payloads.map((payload) => peer.js.publish(subject, payload, { timeout: 60_000 }))),
    payloads: async () => (await peer.stored(name)).map((message) => message.string()),
  };
}

async function listener(subject: string, url = server.url) {
  const { client } = await natsClient(url);
  const received = [];
  client.subscribe(subject, { callback: (_error, message) => void received.push(message) });
  await client.flush();
  return received;
}

inputTrials('nats', { hasConnection: true }, async () => {
  const [subject, relay, { client }] = [uniqueName(), await relayTo(server.port), await natsClient(server.url)];
  return {
    input: { nats: { urls: [relay.address], subject } },
    supply: (payloads) => (payloads.forEach((payload) => client.publish(subject, payload)), client.flush()),
    cut: relay.cut,
  };
});

outputTrials('nats', { hasConnection: true }, async (field) => {
  const [subject, relay] = [uniqueName(), await relayTo(server.port)];
  const received = await listener(subject);
  return {
    output: { nats: { urls: [relay.address], subject: field(subject) } },
    relay,
    arrived: () => received.map((message) => message.string()),
  };
});

inputTrials('nats_jetstream', { resumes: true, hasConnection: true }, async () => {
  const [{ name, subject, add, manager }, relay] = [await newStream(), await relayTo(server.port)];
  const settings = { urls: [relay.address], subject, durable: 'd', ack_wait: '5m' };
  return {
    input: { nats_jetstream: settings },
    supply: add,
    cut: relay.cut,
    async shortenLeases() {
      settings.ack_wait = '500ms';
      for await (const consumer of manager.consumers.list(name))
        await manager.consumers.update(name, consumer.name, { ack_wait: 5e8 });
    },
  };
});

outputTrials('nats_jetstream', { hasConnection: true }, async (field) => {
  const [{ subject, payloads }, relay] = [await newStream(), await relayTo(server.port)];
  return { output: { nats_jetstream: { urls: [relay.address], subject: field(subject) } }, relay, arrived: payloads };
});

describe('nats', () => {
  test('gives headers as metadata, and answers requests', async () => {
    const subject = uniqueName();
    const tiffin = await startReady({
      input: { nats: { urls, subject: `${subject}.*` } },
      pipeline: {
        processors: [
          {
            switch: [
              { check: 'content() == "ask"', processors: [{ mapping: 'root = "answer"' }, { sync_response: {} }] },
            ],
          },
        ],
      },
      output: showing,
    });
    const { client } = await natsClient(server.url);
    const sent = headers();
    sent.set('Trace-Id', '7');
    client.publish(`${subject}.a`, Buffer.of(0, 255), { headers: sent });
    expect((await client.request(`${subject}.b`, 'ask', { timeout: 30_000 })).string()).toBe('answer');
    expect((await client.request(`${subject}.b`, 'tell', { timeout: 30_000 })).string()).toBe('+ACK');
    const [first] = shown(tiffin.lines());
    expect([first.base64, first.meta]).toEqual([
      'AP8=',
      { nats_subject: `${subject}.a`, nats_reply_subject: '', 'Trace-Id': '7' },
    ]);
  });

  test.each(['nats', 'nats_jetstream'])('%s flags a message whose headers it cannot read', async (kind) => {
    const { subject, client } = await newStream();
    const tiffin = await startReady({ input: { [kind]: { urls, subject } }, output: showing });
    const sent = new MsgHdrsImpl();
    sent.headers.set('not valid', ['1']);
    client.publish(subject, 'one', { headers: sent });
    await eventually(() =>
      expect(shown(tiffin.lines())).toMatchObject([
        { payload: 'one', error: expect.stringContaining('cannot read the headers') },
      ]),
    );
  });

  test('shares a subject in a queue group', async () => {
    const subject = uniqueName();
    const config = { input: { nats: { urls, subject, queue: 'workers' } }, output: { stdout: {} } };
    const workers = await Promise.all([startReady(config), startReady(config)]);
    const { client } = await natsClient(server.url);
    for (const payload of numbered(100)) client.publish(subject, payload);
    await eventually(() => expect(workers.flatMap((worker) => worker.lines()).sort()).toEqual(numbered(100).sort()));
    for (const worker of workers) expect(worker.lines()).not.toEqual([]);
  });

  test('counts what it has to drop', async () => {
    const subject = uniqueName();
    const tiffin = await startReady({
      input: { nats: { urls, subject, prefetch_count: 2 } },
      pipeline: { threads: 1, processors: [{ sleep: { duration: '1h' } }] },
      output: { drop: {} },
    });
    const { client } = await natsClient(server.url);
    for (let sent = 0; sent < 40; sent++) client.publish(subject, Buffer.alloc(1e6));
    await eventually(async () => expect(await tiffin.metric('input_dropped')).toBeGreaterThan(0));
    expect(tiffin.log()).toContain('dropped a message');
  });

  test.each(['nats', 'nats_jetstream'])(
    '%s keeps text out of the protocol, and refuses what cannot be sent',
    async (kind) => {
      const { name, stored } = await newStream();
      const bad = [
        '',
        `${name}.a b`,
        `${name}.a\r\nPUB x 0`,
        `${name}..a`,
        `${name}.*`,
        `$JS.API.STREAM.DELETE.${name}`,
        `${name}.${'x'.repeat(5000)}`,
      ];
      const documents = [
        { to: `${name}.1`, note: 'a' },
        { to: `${name}.1`, note: 'a\r\nForged: b' },
        { to: `${name}.1`, meta: { 'row_ id': 'YQ==' } },
        { to: `${name}.1`, meta: { row_key: '/w==' } },
        ...bad.map((to) => ({ to })),
        { to: `${name}.big` },
        { to: `${name}.2` },
      ];
      const space = workspace();
      await space.run({
        input: {
          ...generating(documents),
          processors: [
            {
              mutation:
                'meta = (this.meta | {}).map_each(item -> item.value.decode("base64"))\nmeta row_id = 5\nmeta other = 1\nroot.fill = if this.to.has_suffix("big") { "x".repeat(1048576) }',
            },
          ],
        },
        output: notingRefusals({
          [kind]: {
            urls,
            subject: '${! this.to }',
            headers: { Note: '${! this.note }' },
            metadata: { include_prefixes: ['row_'] },
          },
        }),
      });

      const messages = await eventually(async () => {
        const all = await stored(name);
        expect(all.map(({ subject }) => subject)).toEqual([`${name}.1`, `${name}.2`]);
        return all;
      });
      expect([...messages[0].header]).toEqual([
        ['Note', ['a']],
        ['row_id', ['5']],
      ]);
      const reasons = [
        /line break/,
        /be named/,
        /not UTF-8/,
        /empty/,
        /space/,
        /space/,
        /empty/,
        /wildcard/,
        /server's own/,
        /too long/,
        /max_payload/,
      ];
      expect(refusals(space)).toEqual(reasons.map((reason) => expect.stringMatching(reason)));
    },
  );

  test('does not count a forbidden publish as delivered', async () => {
    const { port } = await ownServer(
      'authorization { users: [{ user: u, password: p, permissions: { publish: [allowed] } }] }',
    );
    const space = workspace();
    await space.run({
      input: generating(['allowed', 'forbidden']),
      output: notingRefusals({ nats: { urls: [`nats://u:p@127.0.0.1:${port}`], subject: '${! content() }' } }),
    });
    expect(refusals(space)).toEqual([expect.stringMatching(/Permissions Violation.*forbidden/)]);
  });
});

describe('nats_jetstream', () => {
  test("gives Bento's metadata, and removes a consumer that has no name", async () => {
    const { name, subject, js, manager } = await newStream();
    const sent = headers();
    sent.set('row_id', 'r1');
    await js.publish(subject, 'one', { headers: sent });
    const tiffin = await startReady({ input: { nats_jetstream: { urls, subject } }, output: showing });
    await eventually(() => expect(tiffin.lines()).toHaveLength(1));
    expect(shown(tiffin.lines())[0].meta).toEqual({
      nats_subject: subject,
      nats_sequence_stream: '1',
      nats_sequence_consumer: '1',
      nats_num_delivered: '1',
      nats_num_pending: '0',
      nats_timestamp_unix_nano: expect.stringMatching(/^\d{19}$/),
      row_id: 'r1',
    });
    await tiffin.stop();
    expect((await manager.streams.info(name)).state.consumer_count).toBe(0);
  });

  test('keeps a slow message from going to another member', async () => {
    const { subject, add, name, manager } = await newStream();
    const config = {
      input: { nats_jetstream: { urls, subject, queue: 'workers', ack_wait: '3s' } },
      pipeline: { processors: [{ sleep: { duration: '4500ms' } }] },
      output: { stdout: {} },
    };
    const workers = await Promise.all([startReady(config), startReady(config)]);
    await add(['slow']);
    await eventually(async () => expect((await manager.consumers.info(name, 'workers')).ack_floor.stream_seq).toBe(1));
    expect((await manager.consumers.info(name, 'workers')).delivered.consumer_seq).toBe(1);
    expect(workers.flatMap((worker) => worker.lines())).toEqual(['slow']);
  });

  test('carries on from a push consumer such as Bento makes, and waits for one that it is bound to', async () => {
    const { subject, add, name, manager } = await newStream();
    await add(numbered(3000));
    const tiffin = workspace().start({
      input: { nats_jetstream: { urls, stream: name, durable: 'old', bind: true } },
      output: { stdout: {} },
    });
    await eventually(() => expect(tiffin.log()).toContain('has no consumer old'));
    await manager.consumers.add(name, {
      durable_name: 'old',
      ack_policy: 'explicit',
      filter_subject: subject,
      deliver_subject: `_INBOX.${name}`,
      deliver_group: 'workers',
      deliver_policy: 'by_start_sequence',
      opt_start_seq: 11,
    });
    await eventually(() => expect(tiffin.lines()).toEqual(numbered(3000).slice(10)));
    await eventually(async () => expect((await manager.consumers.info(name, 'old')).num_ack_pending).toBe(0));
  });

  test('does not read a consumer for which one ack covers all earlier messages', async () => {
    const { add, name, manager } = await newStream();
    await add(['kept']);
    await manager.consumers.add(name, { durable_name: 'd', ack_policy: 'all' });
    const tiffin = workspace().start({
      input: { nats_jetstream: { urls, stream: name, durable: 'd' } },
      output: { drop: {} },
    });
    await eventually(() => expect(tiffin.log()).toContain('would discard earlier messages'));
    expect((await manager.consumers.info(name, 'd')).num_pending).toBe(1);
  });

  test('makes its consumer again when it is deleted', async () => {
    const { subject, add, name, manager } = await newStream();
    const tiffin = await startReady({
      input: { nats_jetstream: { urls, subject, durable: 'd' } },
      output: { stdout: {} },
    });
    await manager.consumers.delete(name, 'd');
    await add(['after']);
    await eventually(() => expect(tiffin.lines()).toContain('after'));
  });

  test('behind a buffer, has the stream drop what is sent again and nothing else', async () => {
    const { subject, payloads } = await newStream();
    const space = workspace();
    const job = (documents: unknown[], output: object) => ({
      input: documents.length > 0 ? generating(documents) : { stdin: {} },
      buffer: { sqlite: { path: 'buffer.db' } },
      pipeline: { processors: [{ unarchive: { format: 'json_array' } }, { split: {} }] },
      output,
    });
    const toStream = { nats_jetstream: { urls, subject } };
    const twice = { broker: { outputs: [toStream, toStream] } };

    // The third output never takes anything, so the row stays in the buffer after the stream has it.
    const stuck = space.start(job([[1, 1]], { broker: { outputs: [toStream, toStream, { file: { path: '.' } }] } }));
    await eventually(async () => expect(await payloads()).toHaveLength(4));
    await stuck.stop('SIGKILL');
    await space.run(job([], twice), { stdin: '' });
    expect(await payloads()).toHaveLength(4);

    // A row written after a backup is restored gets the number of one that was sent in between.
    copyFileSync(space.path('buffer.db'), space.path('backup.db'));
    await space.run(job([[1]], twice));
    copyFileSync(space.path('backup.db'), space.path('buffer.db'));
    await space.run(job([[1]], twice));
    await workspace().run(job([[1, 1]], twice));
    expect(await payloads()).toHaveLength(12);
  });

  test('keeps a merged batch that was grouped differently after a crash', async () => {
    const { subject, payloads } = await newStream();
    const space = workspace();
    const toStream = { nats_jetstream: { urls, subject } };
    const merge = { mapping: 'root = if batch_index() == 0 { json().from_all() } else { deleted() }' };
    const job = (documents: number[], count: number, outputs: object[]) => ({
      input: generating(documents),
      buffer: { sqlite: { path: 'buffer.db' } },
      output: { broker: { outputs, batching: { count, processors: [merge] } } },
    });

    const stuck = space.start(job([1, 2], 2, [toStream, { file: { path: '.' } }]));
    await eventually(async () => expect(await payloads()).toEqual(['[1,2]']));
    await stuck.stop('SIGKILL');
    await space.run(job([3], 3, [toStream, { drop: {} }]));
    expect(await payloads()).toEqual(['[1,2]', '[1,2,3]']);
  });

  test('refuses what is too large for the stream, and waits for a stream that is missing', async () => {
    const { manager, stored } = await natsClient(server.url);
    const name = uniqueName();
    const space = workspace();
    const tiffin = space.start({
      input: generating(['one', 'x'.repeat(500), 'two']),
      buffer: { sqlite: { path: 'buffer.db' } },
      output: { nats_jetstream: { urls, subject: name } },
    });
    await eventually(() => expect(tiffin.log()).toContain('no stream takes the subject'));
    await manager.streams.add({ name, subjects: [name], max_msg_size: 400 });
    expect((await tiffin.exited).log).toContain('exceeds maximum');
    expect((await stored(name)).map((message) => message.string()).sort()).toEqual(['one', 'two']);
  });
});

describe('connecting', () => {
  const publish = (settings: object, files = {}) =>
    workspace(files).start({ input: generating(['x']), output: { nats: { subject: 'a', ...settings } } });
  const succeeds = async (tiffin: ReturnType<typeof publish>) => expect(await tiffin.exited).toMatchObject({ code: 0 });

  test('with TLS, a client certificate and a token', async () => {
    const { ca, server: own, client, remove } = makeCertificates();
    onTestFinished(remove);
    const { port } = await ownServer(`
      tls { cert_file: "${own.certFile}", key_file: "${own.keyFile}", ca_file: "${ca.certFile}", verify: true }
      authorization { token: s3cret-token }`);
    const tls = { enabled: true, client_certs: [{ cert: client.cert, key: client.key }] };
    const secure = [`tls://s3cret-token@127.0.0.1:${port}`];
    await succeeds(publish({ urls: secure, tls: { ...tls, root_cas: ca.cert } }));
    const untrusting = publish({ urls: secure, tls });
    await eventually(() => expect(untrusting.log()).toContain('certificate'));
    expect(untrusting.log()).not.toContain('s3cret');
  });

  test('never in the clear when TLS was asked for', async () => {
    const tiffin = publish({ urls, tls: { enabled: true } });
    await eventually(() => expect(tiffin.log()).toContain("does not support 'tls'"));
  });

  test('with an NKey', async () => {
    const user = nkeys.createUser();
    const { url } = await ownServer(`authorization { users: [{ nkey: ${user.getPublicKey()} }] }`);
    const settings = { urls: [url], auth: { nkey_file: 'seed.nk' } };
    await succeeds(publish(settings, { 'seed.nk': `${Buffer.from(user.getSeed()).toString()}\r\n` }));
    expect(await publish(settings, { 'seed.nk': 'nonsense' }).exited).toMatchObject({
      code: 1,
      log: expect.stringContaining('holds no NKey seed'),
    });
  });

  test('with a JWT, as text or in a credentials file', async () => {
    const [operator, system, account, user] = [
      nkeys.createOperator(),
      nkeys.createAccount(),
      nkeys.createAccount(),
      nkeys.createUser(),
    ];
    const base64 = (data: string | Uint8Array) => Buffer.from(data).toString('base64url');
    function jwt(issuer: typeof user, subject: typeof user, claims: object) {
      const body = { iat: 1, iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { version: 2, ...claims } };
      const signed = `${base64('{"typ":"JWT","alg":"ed25519-nkey"}')}.${base64(JSON.stringify(body))}`;
      return `${signed}.${base64(issuer.sign(Buffer.from(signed)))}`;
    }
    const unlimited = { subs: -1, data: -1, payload: -1 };
    const preload = [system, account].map(
      (each) =>
        `${each.getPublicKey()}: "${jwt(operator, each, { type: 'account', limits: { ...unlimited, conn: -1 } })}"`,
    );
    const { url } = await ownServer(`
      operator: "${jwt(operator, operator, { type: 'operator' })}"
      system_account: ${system.getPublicKey()}
      resolver: MEMORY
      resolver_preload { ${preload.join(', ')} }`);
    const [user_jwt, user_nkey_seed] = [
      jwt(account, user, { type: 'user', ...unlimited }),
      Buffer.from(user.getSeed()).toString(),
    ];
    const block = (title: string, text: string) => `-----BEGIN ${title}-----\r\n${text}\r\n------END ${title}------`;
    const creds = `${block('NATS USER JWT', user_jwt)}\r\n\r\n${block('USER NKEY SEED', user_nkey_seed)}`;

    await succeeds(publish({ urls: [url], auth: { user_jwt, user_nkey_seed } }));
    await succeeds(publish({ urls: [url], auth: { user_credentials_file: 'user.creds' } }, { 'user.creds': creds }));
  });
});
