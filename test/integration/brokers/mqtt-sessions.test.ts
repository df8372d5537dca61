import { connect, createServer, type Socket } from 'node:net';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { mqttClient, uniqueName } from '../../support/broker-clients.ts';
import { listening } from '../../support/http.ts';
import { generating, numbered } from '../../support/messages.ts';
import { startReady } from '../../support/running.ts';
import { startMosquitto } from '../../support/servers/mosquitto.ts';
import { eventually, workspace } from '../../support/tiffin.ts';

const broker = await startMosquitto({ settings: ['set_tcp_nodelay true'] });
afterAll(broker.remove);
const urls = [broker.url];

describe.each(['5', '3.1.1'])('with a kept session under MQTT %s', (protocol_version) => {
  async function rig() {
    const [name, { client }] = [uniqueName(), await mqttClient(broker.url)];
    const publish = (topic: string, payload: string, retain = true) =>
      client.publishAsync(`${name}/${topic}`, payload, { qos: 1, retain });
    const start = (filters: string[], rest: object = {}) => {
      const topics = filters.map((filter) => `${name}/${filter}`);
      const mqtt = { urls, topics, client_id: name, protocol_version, receive_maximum: 20 };
      return startReady({ input: { mqtt }, output: { stdout: {} }, ...rest });
    };
    /** All that one start delivers, up to a last message on its last filter. */
    async function read(...filters: string[]) {
      const tiffin = await start(filters);
      await publish(filters.at(-1).replace('#', 'last'), 'last', false);
      await eventually(() => expect(tiffin.lines()).toContain('last'));
      return (await tiffin.stop()).lines.filter((line) => line !== 'last');
    }
    return { publish, start, read };
  }

  test('gets each retained message once, and subscribes to a filter that is added', async () => {
    const { publish, read } = await rig();
    await publish('a', 'first');
    expect(await read('a')).toEqual(['first']);
    expect(await read('a')).toEqual([]);
    await publish('a', 'while away');
    expect(await read('a')).toEqual(['while away']);
    expect(await read('a', 'b')).toEqual([]);
  });

  test('gets the retained messages that a kill left with the broker', async () => {
    const { publish, start, read } = await rig();
    for (const payload of numbered(50)) await publish(payload, payload);
    const stuck = await start(['#'], { pipeline: { processors: [{ sleep: { duration: '1m' } }] } });
    await stuck.stop('SIGKILL');
    expect(new Set(await read('#'))).toEqual(new Set(numbered(50)));
  });
});

describe('choosing the version', () => {
  /** Leads to `port`. `turnsAway` sees the version that each connection asks for, and says whether it dealt with it. */
  async function gate(port: number, turnsAway: (client: Socket, version: number) => unknown) {
    const [versions, clients] = [[] as number[], [] as Socket[]];
    const server = createServer((client) =>
      client.once('data', (hello: Buffer) => {
        clients.push(client);
        versions.push(hello.includes('MQIsdp') ? 3 : hello[hello.indexOf('MQTT') + 4]);
        if (turnsAway(client, versions.at(-1))) return;
        const onward = connect(port, '127.0.0.1').on('error', () => {});
        onward.write(hello);
        client.on('data', (chunk) => client.destroyed || onward.write(chunk)).on('close', () => onward.end());
        onward.pipe(client);
      }),
    );
    return { urls: [`127.0.0.1:${await listening(server)}`], versions, clients };
  }

  test.each(['resetAndDestroy', 'end'] as const)('stays on MQTT 5 after one %s', async (failure) => {
    const { port, remove } = await startMosquitto({ acl: 'topic readwrite allowed\n' });
    onTestFinished(remove);
    const way = await gate(port, (client) => way.versions.length === 1 && client[failure]());
    const tiffin = workspace().start({
      input: generating(['one']),
      output: { mqtt: { urls: way.urls, topic: 'forbidden' } },
    });
    await eventually(() => expect(tiffin.log()).toContain('not authorized'));
    expect(tiffin.child.exitCode).toBeNull();
  });

  test('falls back, and says so, where a broker always hangs up on MQTT 5', async () => {
    const way = await gate(broker.port, (client, version) => version === 5 && client.end());
    const { code, log } = await workspace().run({
      input: generating(['one']),
      output: { mqtt: { urls: way.urls, topic: 'a' } },
    });
    expect([code, way.versions]).toEqual([0, [5, 4, 5, 4]]);
    expect(log).toContain('does not take MQTT 5, so 3.1.1 is used');
  });

  test('gets retained messages in a session that a probe or a lost connection began', async () => {
    const topic = uniqueName();
    await (await mqttClient(broker.url)).client.publishAsync(topic, 'kept', { qos: 1, retain: true });
    const way = await gate(broker.port, (client, version) => {
      if (version === 5) return client.end();
      // The first connection after the probe breaks before its SUBSCRIBE gets through.
      if (way.versions.length === 4) client.once('data', () => client.destroy());
    });
    const tiffin = await startReady({
      input: { mqtt: { urls: way.urls, topics: [topic], client_id: topic } },
      output: { stdout: {} },
    });
    await eventually(() => expect(tiffin.lines()).toEqual(['kept']));
    expect(way.versions.length).toBeGreaterThan(4);
  });

  test('does not fall back once MQTT 5 has worked', async () => {
    const way = await gate(broker.port, (client, version) => way.versions.length > 1 && version === 5 && client.end());
    await startReady({ input: { mqtt: { urls: way.urls, topics: ['none'] } }, output: { drop: {} } });
    way.clients[0].destroy();
    await eventually(() => expect(way.versions.slice(0, 3)).toEqual([5, 5, 5]));
  });
});
