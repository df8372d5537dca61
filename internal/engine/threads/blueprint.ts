import { isRecord } from '../../component/fields.ts';
import type { Config } from '../../config/load.ts';
import type { Services } from '../builder.ts';
import { isInPipeline } from '../concurrency.ts';
import type { Blueprint } from './protocol.ts';

/** Undefined if the pipeline must stay on one thread: it keeps state, or a thread could not build it as it is here. */
export function blueprintOf(config: Config, services: Services): Blueprint | undefined {
  const { settings, components, statefulFields, environment, files } = config;
  const { name, data } = files[0]!;
  const parts = components.filter(({ path }) => isInPipeline(path));
  const isPortable =
    parts.length > 0 &&
    parts.every(({ definition, isFromTemplate }) => definition.stateless && !isFromTemplate) &&
    !statefulFields.some(isInPipeline) &&
    environment.functions.size + environment.methods.size === 0 &&
    settings.error_handling.strategy === 'none';
  if (!isPortable || !isRecord(data)) return undefined;
  const { pipeline, logger, error_handling } = data;
  return {
    configName: name,
    data: { pipeline, logger, error_handling },
    secrets: config.secrets,
    stream: services.labels.stream ?? '',
    logsToStderr: services.logs.descriptor === 2,
    // The order of a document's keys shows only in the columns of a CSV file.
    prefersJson: !components.some(({ definition }) => definition.name === 'csv_file'),
  };
}
