import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, HOST, startServer } from './process.ts';

interface Options {
  /** More lines of rabbitmq.conf. */
  settings?: string[];
  plugins?: string[];
}

/** It takes seconds to start, so share one. It has a port mapper of its own, so the machine's is left alone. */
export async function startRabbitmq({ settings = [], plugins = [] }: Options = {}) {
  const mapper = await startServer({ prepare: ({ port }) => ['epmd', '-address', HOST, '-port', String(port)] });
  const distributionPort = await freePort();
  const server = await startServer({
    prepare({ folder, port }) {
      writeFileSync(join(folder, 'rabbitmq.conf'), [`listeners.tcp.1 = ${HOST}:${port}`, ...settings, ''].join('\n'));
      writeFileSync(join(folder, 'plugins'), `[${plugins.join(',')}].\n`);
      return ['/usr/lib/rabbitmq/bin/rabbitmq-server'];
    },
    env: ({ folder }) => ({
      HOME: folder,
      ERL_EPMD_ADDRESS: HOST,
      ERL_EPMD_PORT: String(mapper.port),
      RABBITMQ_NODENAME: 'rabbit@localhost',
      RABBITMQ_DIST_PORT: String(distributionPort),
      RABBITMQ_CONF_ENV_FILE: join(folder, 'none'),
      RABBITMQ_CONFIG_FILE: join(folder, 'rabbitmq.conf'),
      RABBITMQ_ADVANCED_CONFIG_FILE: join(folder, 'none.config'),
      RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, 'plugins'),
      RABBITMQ_MNESIA_BASE: join(folder, 'data'),
      RABBITMQ_LOG_BASE: folder,
      RABBITMQ_LOGS: '-',
      // Has the start script become the server instead of waiting for it, so that signals reach it.
      RUNNING_UNDER_SYSTEMD: 'true',
      RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS:
        '-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none',
    }),
  }).catch(async (error) => {
    await mapper.remove();
    throw error;
  });
  return {
    ...server,
    url: `amqp://guest:guest@${HOST}:${server.port}/`,
    remove: () => server.remove().then(mapper.remove),
  };
}
