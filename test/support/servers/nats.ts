import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, HOST, startServer } from './process.ts';

/** A server with JetStream, whose streams last over a restart. `settings` is more of its config file. */
export async function startNats(settings = '') {
  const server = await startServer({
    prepare({ folder, port }) {
      const config = `listen: "${HOST}:${port}"\njetstream { store_dir: "${folder}" }\n${settings}\n`;
      writeFileSync(join(folder, 'nats.conf'), config);
      return ['nats-server', '-c', 'nats.conf'];
    },
  });
  return { ...server, url: `nats://${HOST}:${server.port}` };
}

/** Three servers that answer. They may still be electing a leader. */
export async function startNatsCluster() {
  const ports = [await freePort(), await freePort(), await freePort()];
  const routes = JSON.stringify(ports.map((port) => `nats://${HOST}:${port}`));
  const nodes = await Promise.all(
    ports.map(async (port, index) => {
      const name = `node${index}`;
      const cluster = `cluster { name: test, listen: "${HOST}:${port}", routes: ${routes} }`;
      return { name, ...(await startNats(`server_name: ${name}\n${cluster}`)) };
    }),
  );
  return {
    nodes,
    urls: nodes.map(({ url }) => url),
    remove: async () => {
      await Promise.all(nodes.map((node) => node.remove()));
    },
  };
}
