import type { Logger } from '../../core/component/context.ts';
import type { Feed, Health, Loss, Trouble } from '../../core/component/health.ts';
import { commandFor } from './next-step.ts';

const LOSS_SHOWN_MS = 24 * 3_600_000;
/** More losses than this, of files for example, take the place of the oldest. */
const MOST_LOSSES = 10;

export type Raised = Trouble & { readonly since: number };

/** The troubles of one component, or of a stream or the process as a whole. It logs each as it starts and as it ends. */
export class PartHealth implements Health {
  /** The last failure that has ended. */
  recovered: { readonly kind: string; readonly at: number } | undefined;
  private readonly open = new Map<unknown, Raised>();
  private readonly losses = new Map<string, { readonly trouble: Raised; readonly at: number }>();
  private listFeeds: () => readonly Feed[] = () => [];

  /** `target` is the file or host that it works on. */
  constructor(
    private readonly log: Logger,
    private readonly target: () => string = () => '',
  ) {}

  get troubles(): Raised[] {
    const recent = [...this.losses.values()].filter(({ at }) => performance.now() - at < LOSS_SHOWN_MS);
    return [...this.open.values(), ...recent.map(({ trouble }) => trouble)];
  }

  get currentFeeds(): readonly Feed[] {
    return this.listFeeds();
  }

  raise(key: unknown, trouble: Trouble): void {
    const before = this.open.get(key);
    const raised = this.completed(trouble, trouble.since ?? before?.since);
    this.open.set(key, raised);
    // A trouble may last for days, so the same words are logged only once.
    if (raised.detail !== before?.detail) this.say(raised);
  }

  clear(key: unknown, relief?: string): void {
    const ended = this.open.get(key);
    this.open.delete(key);
    if (ended?.detail === undefined || relief === undefined) return;
    if (ended.health === 'failing') this.recovered = { kind: ended.kind, at: Date.now() };
    this.log.limited.info(relief);
  }

  lost(loss: Loss): void {
    const key = `${loss.kind} ${loss.subject}`;
    const trouble = this.completed({ ...loss, health: 'degraded' }, this.losses.get(key)?.trouble.since);
    this.losses.delete(key);
    this.losses.set(key, { trouble, at: performance.now() });
    if (this.losses.size > MOST_LOSSES) this.losses.delete(this.losses.keys().next().value!);
    this.say(trouble);
  }

  forgetLosses(): void {
    this.losses.clear();
  }

  feeds(list: () => readonly Feed[]): void {
    this.listFeeds = list;
  }

  private completed(trouble: Trouble, since: number = Date.now()): Raised {
    const { kind, subject = this.target(), command = commandFor(kind, subject) } = trouble;
    return { ...trouble, subject, command, since };
  }

  private say({ health, kind, detail, command }: Raised): void {
    if (detail === undefined) return;
    this.log.limited[health === 'failing' ? 'error' : 'warn'](detail, {
      health,
      trouble: kind,
      ...(command !== undefined && { next: command }),
    });
  }
}
