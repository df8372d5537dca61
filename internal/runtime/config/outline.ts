/** A config's components as a tree, with each resource in the places that name it. */
import type { ComponentConfig } from '../../core/component/define.ts';
import type { Config } from './load.ts';

export interface Branch {
  readonly config: ComponentConfig;
  readonly children: readonly Branch[];
}

export interface Outline {
  readonly input: Branch;
  readonly buffer: Branch;
  readonly processors: readonly Branch[];
  readonly output: Branch;
}

/** `shared` is the config whose resources this one may use. */
export function outlineOf(own: Config, shared?: Config): Outline {
  const configs = shared ? [own, shared] : [own];
  const isBelow = (inner: ComponentConfig, outer: ComponentConfig): boolean => inner.path.startsWith(`${outer.path}.`);

  function named({ definition, settings }: ComponentConfig): ComponentConfig | undefined {
    if (definition.name !== 'resource') return undefined;
    return configs
      .flatMap(({ components }) => components.toReversed())
      .find(({ label, path }) => label === settings && path.startsWith(`root.${definition.kind}_resources.`));
  }

  function branch(config: ComponentConfig, above: readonly ComponentConfig[] = []): Branch {
    const { components } = configs.find((each) => each.components.includes(config)) ?? own;
    const below = components.filter((other) => isBelow(other, config) && other.definition.kind !== 'scanner');
    const nested = below.filter((inner) => !below.some((outer) => isBelow(inner, outer)));
    const children = [...nested, named(config) ?? []].flat().filter((child) => !above.includes(child));
    return { config, children: children.map((child) => branch(child, [...above, config])) };
  }

  const { input, buffer, pipeline, output } = own.settings;
  return {
    input: branch(input),
    buffer: branch(buffer),
    processors: pipeline.processors.map((config) => branch(config)),
    output: branch(output),
  };
}

export function branchesOf(branch: Branch): Branch[] {
  return [branch, ...branch.children.flatMap(branchesOf)];
}
