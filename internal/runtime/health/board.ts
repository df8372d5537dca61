import type { Logger } from '../../core/component/context.ts';
import type { ComponentConfig } from '../../core/component/define.ts';
import { PartHealth } from './part.ts';

/** A component, or a section of the config that stands for one. */
export type Owner = Pick<ComponentConfig, 'label' | 'path'> & Partial<ComponentConfig>;

/** The health of each part of one config. The copies of a component share theirs. */
export class HealthBoard {
  private readonly parts = new Map<string, { readonly owner: Owner; readonly health: PartHealth }>();

  get all(): { readonly owner: Owner; readonly health: PartHealth }[] {
    return [...this.parts.values()];
  }

  find(owner: Owner): PartHealth | undefined {
    return this.parts.get(keyOf(owner))?.health;
  }

  add(owner: Owner, log: Logger): PartHealth {
    const health = this.find(owner) ?? new PartHealth(log, () => targetOf(owner));
    this.parts.set(keyOf(owner), { owner, health });
    return health;
  }
}

/** A stream's resources have the same paths as those that it shares with others. */
function keyOf({ path, label }: Owner): string {
  return `${path} ${label}`;
}

export function targetOf({ definition, settings }: Owner): string {
  return definition?.target?.(settings) ?? '';
}
