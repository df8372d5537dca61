/** Runs the streams of one process until they end or it is told to stop, and swaps them when their configs change. */
import { resolve } from 'node:path';
import { sleep, untilAborted } from '../../core/base/clock.ts';
import { describeError, FatalError } from '../../core/base/errors.ts';
import { Notifier } from '../../core/base/notifier.ts';
import { bufferCommand, shellWord } from '../../core/base/wording.ts';
import type { Store } from '../../core/component/contracts.ts';
import type { Severity } from '../../core/component/define.ts';
import { problemsIn, refuseProblems, type Config } from '../config/load.ts';
import { describeProblems } from '../config/problems.ts';
import type { Builder } from './builder.ts';
import { Lifetime } from './lifetime.ts';
import { Service, writesToStdout } from './service.ts';
import type { Stream } from './stream.ts';

export interface Plan {
  /** Its `http`, `logger` and `metrics` are the process's. Named streams share its resources. */
  readonly root: Config;
  /** By name. A config that runs alone is its own root, and has the empty name. */
  readonly streams: ReadonlyMap<string, Config>;
}

export function planOf(config: Config): Plan {
  return { root: config, streams: new Map([['', config]]) };
}

const REJECTED = 'reload rejected';

interface Shared {
  readonly builder: Builder;
  readonly lifetime: Lifetime;
}

export class Supervisor {
  readonly service: Service;
  /** The first error that stopped a stream. */
  failure: Error | undefined;
  isIncomplete = false;
  /** For each finite stream that set messages aside: how many, and how to see them. */
  readonly setAside: string[] = [];
  private readonly running = new Map<Stream, Promise<void>>();
  private readonly changed = new Notifier();
  private shared: Shared | undefined;
  private reloading: Promise<void> | undefined;
  private isStopping = false;

  /** `refused` are the severities of mistake that keep a config from running. */
  constructor(
    private plan: Plan,
    private readonly refused: readonly Severity[],
  ) {
    this.service = new Service(plan.root, configsOf(plan).some(writesToStdout));
  }

  /** Throws a `ConfigError` before anything has started if the plan has mistakes. */
  async start(): Promise<void> {
    this.shared = buildShared(this.service, this.plan);
    const streams = this.build(this.service, this.plan, this.shared);
    this.warnOfProblems();
    for (const [name, stream] of streams) this.service.streams.set(name, stream);
    await this.service.open();
    for (const [name, stream] of streams) this.launch(name, stream);
  }

  /** Resolves once every stream has ended or `stop` has aborted, and everything is closed. `halt` cuts that short. */
  async finish(stop: AbortSignal, halt: AbortSignal, outlivesStreams: boolean = false): Promise<void> {
    const each = (act: (lifetime: Lifetime) => void): void =>
      this.service.streams.forEach(({ lifetime }) => act(lifetime));
    halt.addEventListener('abort', () => each((lifetime) => lifetime.halt()));
    await untilAborted(
      this.changed.until(() => !outlivesStreams && this.running.size === 0 && !this.reloading),
      stop,
    );
    // The next signal ends the delay.
    if (!this.failure) await sleep(this.plan.root.settings.shutdown_delay, stop.aborted ? halt : stop);
    this.isStopping = true;
    each((lifetime) => lifetime.stop());
    await this.reloading;
    await Promise.all(this.running.values());
    await closeShared(this.shared);
    await this.service.close();
  }

  /** Swaps the streams whose configs differ, or that have crashed. Throws, with the old ones still running, if the new plan has mistakes. */
  async reload(next: Plan): Promise<void> {
    const rehearsal = new Service(next.root, true);
    this.build(rehearsal, next, buildShared(rehearsal, next));
    if (this.isStopping) return;
    this.service.overview.own.clear(REJECTED);
    for (const { health } of this.service.streams.values()) health.forgetLosses();
    await (this.reloading = this.swap(next));
    this.reloading = undefined;
    this.changed.notify();
  }

  /** Says that the config on disk is not the one that runs. */
  rejected(detail: string): void {
    const files = [...this.plan.streams.values()].map(({ files }) => shellWord(resolve(files[0]!.name)));
    this.service.log.error(detail);
    this.service.overview.own.raise(REJECTED, {
      health: 'degraded',
      kind: REJECTED,
      advice: 'The config has changed, but the old one stays in use. The log says why.',
      command: `tiffin lint ${files.join(' ')}`,
    });
  }

  private async swap(next: Plan): Promise<void> {
    const earlier = this.plan;
    const isRootSame = textOf(next.root) === textOf(earlier.root);
    const isSame = (name: string): boolean =>
      isRootSame && textOf(next.streams.get(name)) === textOf(earlier.streams.get(name));
    const leaving = [...this.service.streams].filter(([name, { lifetime }]) => !isSame(name) || lifetime.failure);
    for (const [, stream] of leaving) stream.lifetime.stop('reload');
    await Promise.all(leaving.map(async ([, stream]) => this.running.get(stream)));
    if (this.isStopping) return;
    for (const [name] of leaving) this.service.streams.delete(name);
    if (!isRootSame) {
      await closeShared(this.shared);
      this.shared = buildShared(this.service, next);
    }
    this.plan = next;
    this.warnOfProblems();
    for (const [name, config] of next.streams) {
      if (!this.service.streams.has(name))
        this.launch(name, this.service.build(config, name, this.shared?.builder), earlier.streams.get(name));
    }
  }

  private build(service: Service, plan: Plan, shared: Shared | undefined): Map<string, Stream> {
    const streams = new Map(
      [...plan.streams].map(([name, config]) => [name, service.build(config, name, shared?.builder)]),
    );
    refuseProblems(
      configsOf(plan).flatMap(({ files }) => files),
      this.refused,
    );
    return streams;
  }

  /** If the stream cannot even open, `fallback` runs in its place. */
  private launch(name: string, stream: Stream, fallback?: Config): void {
    const { service } = this;
    service.streams.set(name, stream);
    const ended = stream.run().then(() => {
      const { failure, isIncomplete } = stream.lifetime;
      this.running.delete(stream);
      this.isIncomplete ||= isIncomplete;
      if (stream.isFinite) this.setAside.push(...stream.storesWithNewLetters.map(describeNewLetters));
      if (failure && fallback && !stream.hasOpened && !this.isStopping) {
        this.rejected(`Going back to the config as it was: ${describeError(failure)}`);
        this.launch(name, service.build(fallback, name, this.shared?.builder));
      } else if (failure) {
        this.failure ??= failure;
        service.log.fatal(
          failure instanceof FatalError ? failure.message : (failure.stack ?? failure.message),
          name ? { stream: name } : {},
        );
      }
      this.changed.notify();
    });
    this.running.set(stream, ended);
  }

  private warnOfProblems(): void {
    const problems = problemsIn(configsOf(this.plan).flatMap(({ files }) => files));
    for (const problem of problems) this.service.log.warn(describeProblems([problem]));
  }
}

function configsOf({ root, streams }: Plan): Config[] {
  return [...new Set([root, ...streams.values()])];
}

function textOf(config: Config | undefined): string | undefined {
  return config?.files.map(({ text }) => text).join('\0');
}

function buildShared(service: Service, plan: Plan): Shared | undefined {
  if (plan.streams.has('')) return undefined;
  const lifetime = new Lifetime();
  return { builder: service.resources(plan.root, lifetime), lifetime };
}

async function closeShared(shared: Shared | undefined): Promise<void> {
  shared?.lifetime.halt();
  await shared?.builder.close();
}

function describeNewLetters({ letters, path }: Store): string {
  const count = letters.added === 1 ? '1 message was' : `${letters.added} messages were`;
  return `${count} set aside. To see why, run: ${bufferCommand('dead list', path)}`;
}
