/** Whether a stored message reaches an output once, and as the same messages, however often it is offered. */
import { hash } from 'node:crypto';
import type { ComponentConfig } from '../../core/component/define.ts';
import { isRecord, type BatchPolicy } from '../../core/component/fields.ts';
import type { Config } from '../config/load.ts';
import { branchesOf, outlineOf, type Branch } from '../config/outline.ts';
import { hasThreshold } from '../flow/batcher.ts';
import type { Way } from '../flow/delivery-record.ts';

/** The way to `output`, or else why it does not. */
export function wayTo(output: ComponentConfig, config: Config, shared: Config | undefined): Way | string {
  const { buffer, processors: pipeline, output: root } = outlineOf(config, shared);
  if (buffer.config.definition.holds !== 'on disk') return 'the config has no sqlite buffer';
  const [route, ...others] = routesTo(output, root);
  if (route === undefined || others.length > 0) return 'the output is named in more than one place';

  const fields = [...config.fields, ...(shared?.fields ?? [])];
  const isSteady = ({ config: { definition, path } }: Branch): boolean =>
    (definition.stateless || definition.name === 'resource') &&
    fields.every((field) => field.compiled.stateless || !field.path.startsWith(`${path}.`));
  const way = [...buffer.children.filter(({ config }) => config.path.includes('.post_processors.')), ...pipeline];
  let isRegrouped = false;
  for (const { config: step, children } of route) {
    const { definition, settings } = step;
    if (definition.holds) return `it is behind a ${definition.name} output, whose queue may be given a row twice`;
    if (definition.scatters?.(settings))
      return `the ${definition.name} above it may send a row to another output next time`;
    const policy = isRecord(settings) ? (settings.batching as BatchPolicy | undefined) : undefined;
    const regroups = policy !== undefined && hasThreshold(policy);
    for (const processor of children.filter(({ config }) => config.definition.kind === 'processor')) {
      const followsPolicy = isRegrouped || (regroups && !step.processors.includes(processor.config as never));
      if (followsPolicy && !branchesOf(processor).every(isSteady))
        return `${processor.config.definition.name} works on batches that a restart would form in another way`;
      way.push(processor);
    }
    isRegrouped ||= regroups;
  }
  const all = way.flatMap(branchesOf);
  const written = all.map(({ config }) => [config.definition.name, config.written]);
  const text = JSON.stringify(written, (_, value: unknown) => (typeof value === 'bigint' ? String(value) : value));
  return { digest: hash('sha256', text).slice(0, 16), isSteady: all.every(isSteady) };
}

/** Each from the config's own output down. */
function routesTo(output: ComponentConfig, from: Branch): Branch[][] {
  if (from.config === output) return [[from]];
  return from.children.flatMap((child) => routesTo(output, child)).map((rest) => [from, ...rest]);
}
