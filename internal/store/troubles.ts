/** Turns a store's state into health. */
import { dirname, resolve } from 'node:path';
import { bufferCommand, counted, formatBytes, shellWord } from '../core/base/wording.ts';
import type { Context } from '../core/component/context.ts';
import type { Trouble } from '../core/component/health.ts';
import type { StoreSettings, StoreState } from './protocol.ts';

/** A store that hovers at its limit pauses and resumes many times a second. */
const ROOM_MS = 1000;
const DROPS_EVERY_MS = 30_000;

export class StoreTroubles {
  private state: StoreState | undefined;
  private hasRoom: NodeJS.Timeout | undefined;
  private dropsSaid = 0;
  private dropsSaidAt = -Infinity;

  constructor(
    private readonly settings: StoreSettings,
    private readonly context: Pick<Context, 'log' | 'health'>,
  ) {}

  update(state: StoreState): void {
    const { health } = this.context;
    const before = this.state;
    this.state = state;
    if (before === undefined) this.checkLimit(state);

    if (state.deadLetters !== before?.deadLetters) {
      const letters = lettersTrouble(state, this.settings.path);
      if (letters) health.raise('letters', letters);
      else health.clear('letters');
    }
    if (state.writeError === undefined) health.clear('write', `${this.settings.path} can be written again`);
    else if (state.writeError !== before?.writeError) health.raise('write', this.writeTrouble(state));

    if (state.full !== undefined) this.pause(state, before);
    else if (before?.full !== undefined) this.hasRoom = setTimeout(() => this.resume(), ROOM_MS).unref();
    if (state.dropped > (before?.dropped ?? 0))
      this.reportDrops(performance.now() - this.dropsSaidAt >= DROPS_EVERY_MS);
  }

  close(): void {
    clearTimeout(this.hasRoom);
    if (this.state?.full === undefined) this.resume();
    if (this.state && this.state.dropped > this.dropsSaid) this.reportDrops(true);
  }

  private checkLimit({ usedBytes, freeBytes, floorBytes }: StoreState): void {
    const { path, maxSize } = this.settings;
    const room = usedBytes + Math.max(0, freeBytes - floorBytes);
    if (maxSize <= room) return;
    const sizes = `max_size is ${formatBytes(maxSize)}, but its disk has room for ${formatBytes(room)}`;
    this.context.log.warn(`${path} will be full sooner than the config expects: ${sizes}`);
  }

  private writeTrouble({ writeError, freeBytes }: StoreState): Trouble {
    const { path } = this.settings;
    const why = `${writeError}, with ${formatBytes(freeBytes)} free on its disk`;
    return {
      health: 'failing',
      kind: 'cannot write its file',
      subject: path,
      advice: 'The disk may be full or broken. Nothing is lost, and the write is being retried.',
      command: diskCommand(path),
      detail: `Cannot write to ${path} (${why}). Nothing is lost, and the write is being retried.`,
    };
  }

  private pause(state: StoreState, before: StoreState | undefined): void {
    const { path } = this.settings;
    clearTimeout(this.hasRoom);
    const isStuck = state.messages === 0;
    if (state.full === before?.full && isStuck === (before?.messages === 0)) return;
    const why = `Input is paused: ${whyFull(state, this.settings)}`;
    this.context.health.raise('full', {
      // While there is a backlog, delivering it makes room.
      health: isStuck ? 'failing' : 'degraded',
      kind: state.full === 'disk' ? 'disk full' : 'buffer full',
      subject: path,
      advice: why,
      command: state.full === 'disk' ? diskCommand(path) : bufferCommand('status', path),
      detail: why,
    });
  }

  private resume(): void {
    this.context.health.clear('full', `${this.settings.path} has room again, and input goes on.`);
  }

  private reportDrops(isLogged: boolean): void {
    const { dropped } = this.state!;
    const { path } = this.settings;
    const what = `${dropped - this.dropsSaid} of its oldest messages were dropped`;
    if (isLogged) [this.dropsSaid, this.dropsSaidAt] = [dropped, performance.now()];
    this.context.health.lost({
      kind: 'rows dropped',
      subject: path,
      advice: `It was full, and has dropped ${counted(dropped, 'message')} under when_full: drop_oldest.`,
      command: bufferCommand('status', path),
      detail: isLogged ? `${path} is full, so ${what} (when_full: drop_oldest).` : undefined,
    });
  }
}

export function lettersTrouble(
  { deadLetters, letters }: StoreState,
  path: string,
): (Trouble & { since: number }) | undefined {
  if (letters === undefined) return undefined;
  return {
    health: 'degraded',
    kind: 'dead letters',
    subject: path,
    advice: `It holds ${counted(deadLetters, 'dead letter')}, the last from ${letters.component}. See why, then replay or delete them.`,
    command: bufferCommand('dead list', path),
    since: letters.since,
  };
}

export function whyFull(state: StoreState, { path, maxSize }: StoreSettings): string {
  if (state.full === 'max_size') {
    return `${path} has reached its max_size of ${formatBytes(maxSize)}. Input goes on as the backlog is delivered.`;
  }
  if (state.full === 'dead_letters') {
    return (
      `${path} is full of dead letters (${state.deadLetters}, ${formatBytes(state.deadBytes)}). Free it with ` +
      `\`${bufferCommand('dead replay', path, '--all')}\` or \`${bufferCommand('dead delete', path, '--all')}\`.`
    );
  }
  return (
    `the disk that holds ${path} has less free space than min_free_space (${formatBytes(state.floorBytes)}). ` +
    'Delivery continues, and input goes on once there is room.'
  );
}

function diskCommand(path: string): string {
  return `df -h ${shellWord(dirname(resolve(path)))}`;
}
