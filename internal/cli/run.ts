import { abortable, sleep, untilAborted } from '../base/clock.ts';
import { FatalError } from '../base/errors.ts';
import { problemsIn, refuseProblems } from '../config/load.ts';
import { describeProblems } from '../config/problems.ts';
import { Service, VERSION, writesToStdout } from '../engine/service.ts';
import { readConfig, type ConfigOptions } from './options.ts';

export async function run(path: string | undefined, options: ConfigOptions): Promise<number> {
  const config = await readConfig(path, options);
  const service = new Service(config, writesToStdout(config));
  const stream = service.build(config);
  refuseProblems(config.files, options.chilled ? ['error', 'unresolved'] : ['error', 'unresolved', 'lint']);
  for (const problem of problemsIn(config.files)) service.log.warn(describeProblems([problem]));

  const { lifetime } = stream;
  const signalled = abortable();
  const impatient = abortable();
  const onSignal = (signal: string): void => {
    service.log.info(signalled.signal.aborted ? `${signal} again: stopping now` : `${signal}: stopping`);
    (signalled.signal.aborted ? impatient : signalled).abort();
  };
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  impatient.signal.addEventListener('abort', () => lifetime.halt());

  service.streams.add(stream);
  await service.open();
  service.log.info(`Tiffin ${VERSION} is running ${config.files[0]!.name}`);
  const running = stream.run();
  await untilAborted(running, signalled.signal);
  if (!lifetime.failure) await sleep(config.settings.shutdown_delay, impatient.signal);
  lifetime.stop();
  await running;
  await service.close();

  const { failure } = lifetime;
  if (failure) {
    const text = failure instanceof FatalError ? failure.message : (failure.stack ?? failure.message);
    if (service.log.enabled('fatal')) service.log.fatal(text);
    else throw failure;
  }
  return failure || lifetime.isIncomplete ? 1 : 0;
}
