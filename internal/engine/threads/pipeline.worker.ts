/** Runs a copy of a stateless pipeline on the parcels that it is sent, in order. */
import { parentPort, workerData } from 'node:worker_threads';
import { after, inTurn } from '../../base/awaitable.ts';
import { BUILT_IN } from '../../components/index.ts';
import { ConfigFile } from '../../config/config-file.ts';
import { loadConfig } from '../../config/load.ts';
import { Records } from '../../store/record.ts';
import { Lifetime } from '../lifetime.ts';
import { Service } from '../service.ts';
import { Packer, Unpacker, type Parcel } from './parcel.ts';
import { READY, type Answer, type Blueprint } from './protocol.ts';

async function serve({ configName, data, secrets, stream, logsToStderr, prefersJson }: Blueprint): Promise<void> {
  const port = parentPort!;
  const file = Object.assign(new ConfigFile(configName, ''), { data });
  const config = { ...(await loadConfig(file, [], { catalogs: BUILT_IN })), secrets: new Set(secrets) };
  const service = new Service(config, logsToStderr);
  const lifetime = new Lifetime();
  const processor = service.resources(config, lifetime, stream).processors(config.settings.pipeline.processors);
  const records = new Records();

  async function answer(request: Parcel): Promise<void> {
    const packer = new Packer(records, prefersJson, request.bytes.length * 2);
    const batches = new Unpacker(records, request).take();
    await inTurn(batches, (batch) =>
      after(processor.process(batch, lifetime.stopped), (made) => packer.add(made, batch)),
    );
    const parcel = packer.finish();
    port.postMessage({ parcel, metrics: service.metrics.takeChanges() } satisfies Answer, [
      parcel.bytes.buffer,
      parcel.table.buffer,
    ]);
  }

  let answered = Promise.resolve();
  port.on('message', (request: Parcel) => (answered = answered.then(() => answer(request))));
  port.postMessage(READY);
}

void serve(workerData as Blueprint);
