import { describeError } from '../../core/base/errors.ts';
import { once } from '../../core/base/once.ts';
import { bufferCommand } from '../../core/base/wording.ts';
import type { ComponentConfig } from '../../core/component/define.ts';
import type { Finding, Health } from '../../core/component/health.ts';
import { findingsOn } from '../health/assess.ts';
import { kindOf } from '../health/error-kinds.ts';
import { outlineOf, type Outline } from '../config/outline.ts';
import type { WatchedPart, WatchedStream } from '../observe/status/report.ts';
import type { Builder } from './builder.ts';

/** One stream, as those who watch it see it. */
export class StreamHealth implements WatchedStream {
  readonly outline: () => Outline;
  private stage: 'starting' | 'running' | 'stopped' | 'finished' = 'starting';

  /** `own` is for the troubles of no one part. */
  constructor(
    private readonly builder: Builder,
    private readonly own: Health,
    private readonly shared: Builder | undefined,
  ) {
    this.outline = once(() => outlineOf(builder.config, shared?.config));
    own.raise(this, { health: 'failing', kind: 'starting' });
  }

  started(): void {
    this.stage = 'running';
    this.own.clear(this);
  }

  closing(): void {
    this.own.raise(this, { health: 'failing', kind: 'stopped' });
  }

  ended(failure: Error | undefined, isFinite: boolean): void {
    this.stage = isFinite && !failure ? 'finished' : 'stopped';
    if (this.stage === 'finished') this.own.clear(this);
    if (failure === undefined) return;
    const { kind, advice = 'The log says why. Mend that.' } = kindOf(describeError(failure));
    this.own.raise(this, {
      health: 'failing',
      kind: 'crashed',
      subject: this.builder.config.files[0]!.name,
      advice: `${kind === 'other error' ? '' : `The cause: ${kind}. `}${advice} A reload starts it again.`,
      command: `kill -HUP ${process.pid}`,
    });
  }

  get findings(): Finding[] {
    const { health, stores } = this.builder;
    // Only the file's owner can ask it for the whole text of an error.
    const command = (path: string): string | undefined => {
      const store = stores.of(path);
      return store && bufferCommand('status', store.path);
    };
    return findingsOn(health, this.outline().output, command);
  }

  /** The most messages that were waiting since the last call. */
  takePeak(): number {
    return this.builder.stores.all.reduce((sum, store) => sum + store.takePeak(), 0);
  }

  forgetLosses(): void {
    for (const { health } of this.builder.health.all) health.forgetLosses();
  }

  part(config: ComponentConfig): WatchedPart {
    const { builder, shared, stage } = this;
    const owner = builder.health.find(config) === undefined && shared ? shared : builder;
    const links = builder.links.filter(({ context }) => context.path === config.path && context.label === config.label);
    const isOpen = links.some(({ state }) => state === 'up' || state === 'connecting');
    const activity = links.every(({ state }) => state === 'new') ? undefined : isOpen ? 'working' : 'finished';
    return {
      health: owner.health.find(config),
      metrics: owner.services.metrics,
      activity: stage === 'stopped' && config.definition.kind !== 'processor' ? 'stopped' : activity,
    };
  }
}
