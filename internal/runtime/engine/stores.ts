/**
 * Where one stream keeps positions and dead letters. There is always somewhere to set a row aside: a config with no
 * store of its own gets its state file when it first needs one.
 */
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { describeError } from '../../core/base/errors.ts';
import { once } from '../../core/base/once.ts';
import type { Store, StoreHost } from '../../core/component/contracts.ts';
import { OWN_SOURCE, type DeadLetter } from '../../core/component/transaction.ts';
import type { Identity } from '../../core/message/identity.ts';
import type { Message } from '../../core/message/message.ts';

/** A message that its source has offered this often after a nack will not go away by nacks. */
const MOST_NACKS = 8;
const REOPEN_MS = 5000;

export class Stores {
  /** The SQLite buffer's or, if an input keeps a position, the state file. */
  main: Store | undefined;
  /** For each output that is behind a `buffered` one, by path: the store of the nearest. */
  readonly queues = new Map<string, Store>();
  private spare: Store | undefined;
  private opening: Promise<void> | undefined;
  private failedAt = -Infinity;
  private hostOf!: (store: Store) => StoreHost;
  private readonly nacks = new WeakMap<Identity, number>();

  constructor(
    readonly stateFile: () => Store,
    private readonly incomplete: (reason: string) => void,
  ) {}

  get all(): Store[] {
    return [...new Set([this.main, this.spare, ...this.queues.values()])].filter((store) => store !== undefined);
  }

  /** The store that the component at `path` uses. */
  of(path: string): Store | undefined {
    return this.queues.get(path) ?? this.main ?? this.spare;
  }

  async open(hostOf: (store: Store) => StoreHost): Promise<void> {
    this.hostOf = hostOf;
    for (const store of this.all) await store.open(hostOf(store));
    const store = this.main ? undefined : this.stateFile();
    if (store === undefined || !existsSync(store.path)) return;
    // It may be another config's, so it is held only for the sake of dead letters that an operator may replay.
    const isOpen = await store.open(hostOf(store)).then(
      () => true,
      () => false,
    );
    if (isOpen && store.letters.held > 0) this.spare = store;
    else if (isOpen) await store.close();
  }

  /** It is made on first need, and kept among the positions, so a backup has it too. */
  readonly id = once(async (): Promise<string> => {
    if (this.main === undefined) return '';
    const known = (await this.main.positions(OWN_SOURCE)).get('id') as string | undefined;
    const value = known ?? randomBytes(8).toString('hex');
    if (known === undefined)
      await this.main.commit({ positions: [{ source: OWN_SOURCE, key: 'id', value }], badRows: [] });
    return value;
  });

  /** Resolves once the letters are stored. If not, they must be nacked. */
  async setAside(letters: readonly DeadLetter[], path: string): Promise<boolean> {
    const fresh = letters.filter((letter) => !failsAgain(letter));
    if (fresh.length === 0) return true;
    if (this.of(path) === undefined) await this.openSpare();
    await this.of(path)?.commit({ positions: [], badRows: fresh });
    return this.of(path) !== undefined;
  }

  /** Whether a message that is meant for a nack gets one: only with no store in the config, and not for ever. */
  allowsNack({ identity }: Message, path: string): boolean {
    if (this.main || this.queues.has(path) || identity.origin.failAgain) return false;
    const read = identity.nearest()[0]!;
    this.nacks.set(read, (this.nacks.get(read) ?? 0) + 1);
    return this.nacks.get(read)! <= MOST_NACKS;
  }

  private async openSpare(): Promise<void> {
    if (performance.now() - this.failedAt < REOPEN_MS) return;
    const open = async (): Promise<void> => {
      const store = this.stateFile();
      await store.open(this.hostOf(store));
      this.spare = store;
    };
    await (this.opening ??= open()
      .catch((error: unknown) => {
        this.failedAt = performance.now();
        this.incomplete(`There is nowhere to keep dead letters; set state.path. ${describeError(error)}`);
      })
      .finally(() => (this.opening = undefined)));
  }
}

/** What came only of letters that are being replayed stays those letters, and does not become another. */
function failsAgain({ batch, reason }: DeadLetter): boolean {
  const origins = batch.flatMap(({ identity }) => identity.nearest()).map(({ origin }) => origin);
  return origins.every((origin) => origin.failAgain) && origins.every((origin) => origin.failAgain!(reason));
}
