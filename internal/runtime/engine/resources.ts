/** The components in a config's `*_resources` lists. Each is built when first named, and shared from then on. */
import { ExpectedError } from '../../core/base/errors.ts';
import { suggestion } from '../../core/base/nearest.ts';
import type { Resources } from '../../core/component/context.ts';
import type { Cache, Catches, Processor, RateLimit, Sink } from '../../core/component/contracts.ts';
import type { ComponentConfig } from '../../core/component/define.ts';
import type { Settings } from '../config/schema.ts';
import { SharedInput } from '../flow/shared-input.ts';
import type { Builder } from './builder.ts';

type ResourceKind = keyof Resources;

export const RESOURCE_KINDS: readonly ResourceKind[] = ['cache', 'rate_limit', 'processor', 'input', 'output'];

export class MissingResource extends ExpectedError {}

export class ResourceTable {
  private readonly built = new Map<string, unknown>();
  private readonly building = new Set<string>();

  constructor(
    private readonly settings: Settings,
    private readonly builder: Builder,
    private readonly parent: ResourceTable | undefined,
  ) {}

  get<K extends ResourceKind>(kind: K, label: string, catches: Catches): Resources[K] {
    const listed = this.listed(kind);
    // A later file of resources replaces an earlier one's.
    const config = listed.findLast((resource) => resource.label === label);
    if (config === undefined) {
      const labels = listed.map((resource) => resource.label);
      throw new MissingResource(`nothing in ${kind}_resources has the label "${label}"${suggestion(label, labels)}`);
    }
    // An input or output starts, drains and closes with its stream, so each stream builds its own.
    const isShared = kind !== 'input' && kind !== 'output';
    if (this.parent && isShared && !this.settings[`${kind}_resources`].includes(config as never)) {
      return this.parent.get(kind, label, catches);
    }
    return this.instance(config, catches) as Resources[K];
  }

  listed(kind: ResourceKind): readonly ComponentConfig[] {
    return [...(this.parent?.listed(kind) ?? []), ...this.settings[`${kind}_resources`]];
  }

  private instance(config: ComponentConfig, catches: Catches): Resources[ResourceKind] {
    const { builder } = this;
    const { path } = config;
    switch (config.definition.kind) {
      case 'input':
        return this.once(
          config,
          '',
          () => new SharedInput(() => builder.input(config as ComponentConfig<'input'>)),
        ).use();
      case 'output':
        // What an output does on failure depends on what is above it, so each such setting gets its own.
        return this.once(config, JSON.stringify(catches), () =>
          sharedSink(builder.output(config as ComponentConfig<'output'>, catches)),
        );
      case 'processor':
        // A processor may name itself, to recurse.
        if (this.building.has(path + config.label))
          return { process: (...args) => (this.instance(config, catches) as Processor).process(...args) };
        return this.once(config, '', () => builder.processors([config as ComponentConfig<'processor'>]));
      case 'cache':
        return this.once<Cache>(config, '', () => builder.cache(config as ComponentConfig<'cache'>));
      default:
        return this.once<RateLimit>(config, '', () => builder.rateLimit(config as ComponentConfig<'rate_limit'>));
    }
  }

  private once<T>(config: ComponentConfig, variant: string, build: () => T): T {
    const key = config.path + config.label + variant;
    if (!this.built.has(key)) this.built.set(key, this.acyclic(config, build));
    return this.built.get(key) as T;
  }

  private acyclic<T>({ path, label }: ComponentConfig, build: () => T): T {
    if (this.building.has(path + label)) throw new ExpectedError(`the resource "${label}" is made of itself`);
    this.building.add(path + label);
    try {
      return build();
    } finally {
      this.building.delete(path + label);
    }
  }
}

/** Started by its first user, and closed by its last. */
function sharedSink(sink: Sink): Sink {
  let users = 0;
  return {
    start: () => (users++ === 0 ? sink.start() : undefined),
    send: sink.send,
    drain: () => sink.drain(),
    close: async () => (--users === 0 ? sink.close() : undefined),
  };
}
