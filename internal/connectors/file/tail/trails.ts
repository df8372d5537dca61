/** Every file that an input knows, and the changes to their positions that have yet to be emitted. */
import { randomBytes } from 'node:crypto';
import { open, type FileHandle } from 'node:fs/promises';
import { FatalError } from '../../../core/base/errors.ts';
import { formatBytes } from '../../../core/base/wording.ts';
import type { Context, Counter, SourcePositions } from '../../../core/component/context.ts';
import type { Position } from '../../../core/component/transaction.ts';
import { startOfFile } from '../../../formats/csv/records.ts';
import { NOTHING_READ } from './fingerprint.ts';
import { Lineage, predecessorAmong, type Positions } from './lineage.ts';
import { POSITION_VERSION, shortHash, type FilePosition, type SourcePosition } from './position.ts';
import { SentRecords } from './sent-records.ts';
import type { Format } from './settings.ts';
import { sightOpen, type Sighting } from './sighting.ts';
import { TrailIndex } from './trail-index.ts';
import { Trail } from './trail.ts';

/** An open file can be read to its end wherever it is moved, even once deleted. Beyond this many, the quietest close. */
const MOST_OPEN = 512;

/** What positions that were stored without these fields have in their place. */
const ADDED_FIELDS: Pick<FilePosition, 'gzip' | 'holes' | 'opening' | 'first_names'> = {
  gzip: null,
  holes: [],
  opening: null,
  first_names: null,
};

export class Trails {
  readonly byId = new Map<string, Trail>();
  readonly byStem = new TrailIndex((trail) => trail.place.stem);
  readonly byArchive = new TrailIndex((trail) => trail.position.gzip?.path ?? null);
  private readonly byInode = new TrailIndex((trail) => trail.position.inode);
  sourceId = '';
  lineage = new Lineage([]);
  readonly rotations: Counter;
  private readonly lostBytes: Counter;
  private readonly opened = new Set<Trail>();
  private readonly changed = new Set<Trail>();
  private changes: Position[] = [];

  constructor(
    private readonly positions: SourcePositions,
    private readonly format: Format,
    private readonly context: Context,
  ) {
    const { metrics } = context;
    const total = (name: string, of: (trail: Trail) => number): void =>
      metrics.observe(`${format.name}_${name}`, () => this.followed().reduce((sum, trail) => sum + of(trail), 0));
    total('files', () => 1);
    total('blocked_files', (trail) => Number(trail.blocked !== undefined));
    total('lag_bytes', (trail) => trail.lag);
    total('held_bytes', (trail) => trail.position.held);
    const isCurrent = ({ retired, position }: Trail): boolean => !retired && position.gzip === null;
    context.health.feeds(() => this.followed().flatMap((trail) => (isCurrent(trail) ? trail.feed : [])));
    this.rotations = metrics.counter(`${format.name}_rotations`);
    this.lostBytes = metrics.counter(`${format.name}_lost_bytes`);
  }

  /** Returns whether this is the input's very first start. */
  async load(): Promise<boolean> {
    const former = await this.positions.former(`${this.format.name}:`);
    const own = await this.positions.load();
    const stored = own.size > 0 ? own : this.inherit(former);
    // What was reset comes first.
    this.lineage = new Lineage([...former.values()].reverse());
    const known = stored.get('source') as SourcePosition | undefined;
    const source = known ?? { version: POSITION_VERSION, id: this.lineage.sourceId ?? randomBytes(8).toString('hex') };
    if (source.version !== POSITION_VERSION) {
      throw new FatalError(`the positions of ${this.positions.source} were stored by a newer version of Tiffin`);
    }
    this.sourceId = source.id;
    if (known === undefined) this.changes.push(this.positions.put('source', source));
    for (const [key, value] of stored) {
      if (key.startsWith('file/'))
        this.track(key.slice('file/'.length), { ...ADDED_FIELDS, ...(value as FilePosition) });
    }
    for (const key of stored.keys()) {
      const [kind, id, name] = key.split('/');
      if (kind === 'record') this.byId.get(id!)?.sent.restore(name!);
    }
    return known === undefined;
  }

  followed(): Trail[] {
    return [...this.byId.values()].filter((trail) => !trail.gone);
  }

  /** Begins a generation. Its id comes out the same after a crash, so that its rows keep their ids. */
  add(sighting: Sighting, predecessor: Trail | undefined, rewritten = false): Trail {
    const { path, inode, born } = sighting;
    // An inode and its birth identify a file under any name. They do not tell apart what one file held in turn.
    const isNewFile = born !== 0 && !rewritten;
    let id = shortHash(JSON.stringify(isNewFile ? [inode, born] : [inode, born, path, predecessor?.id]));
    while (this.byId.has(id)) id = shortHash(id);
    this.disown(inode);
    const trail = this.track(id, {
      path,
      former_path: null,
      inode,
      born,
      size: sighting.size,
      modified: sighting.modified,
      read_to: 0,
      held: 0,
      ...ADDED_FIELDS,
      ...startOfFile(),
      crc: NOTHING_READ,
      skip_until: 0,
      generation: null,
      layout: null,
      settings: this.format.settings,
      former_layout: null,
      replaces: null,
      replaced: false,
      fate: null,
      gone_since: null,
    });
    trail.listed = true;
    trail.see(sighting);
    this.save(trail);
    if (predecessor !== undefined) this.succeed(trail, predecessor);
    return trail;
  }

  /** The heir has taken the other's name, and is not read until the other has been read to its end. */
  succeed(heir: Trail, predecessor: Trail): void {
    this.update(heir, { replaces: predecessor.id });
    this.update(predecessor, { replaced: true });
    predecessor.caughtUp = false;
    predecessor.dueAt = 0;
  }

  /** The inode is no longer that of any trail that had it. */
  disown(inode: string): void {
    for (const trail of this.byInode.find(inode)) this.update(trail, { inode: null });
  }

  update(trail: Trail, changes: Partial<FilePosition>): void {
    Object.assign(trail.position, changes);
    if (this.byId.get(trail.id) === trail) this.index(trail);
    this.save(trail);
  }

  save(trail: Trail): void {
    this.changed.add(trail);
  }

  async remove(trail: Trail): Promise<void> {
    this.byId.delete(trail.id);
    this.byStem.delete(trail);
    this.byInode.delete(trail);
    this.byArchive.delete(trail);
    this.changed.delete(trail);
    this.context.health.clear(trail);
    trail.sent.forgetAll();
    this.changes.push(this.positions.remove(`file/${trail.id}`));
    await this.close(trail);
  }

  /** Reports what can no longer be read of it, if anything. */
  writeOff(trail: Trail, why: string): void {
    const { lag, position } = trail;
    const { path, held, size, offset, replaces, replaced } = position;
    if (lag + held === 0) return;
    this.lostBytes.add(lag + held);
    // An unfinished record is no row yet, and a file of which nothing was read may have been one save among many.
    const mayLiveOn = offset === 0 && (replaced || replaces !== null);
    const advice = `It ${why} with ${formatBytes(lag + held)} unread. Keep files for longer, or give the buffer more room.`;
    const loss = { kind: 'bytes lost', subject: path, advice };
    if (lag > 0 && !mayLiveOn) this.context.incomplete(`${path} ${why} with ${lag + held} bytes unread`, loss);
    else this.context.log.limited.warn(`${path} ${why} with ${lag + held} bytes that were not sent`);
    this.update(trail, { held: 0, read_to: trail.seen?.size ?? size });
  }

  /** Stops following it. Its position stays, in case it comes back. */
  async abandon(trail: Trail): Promise<void> {
    trail.listed = false;
    this.markGone(trail);
    await this.close(trail);
  }

  markGone(trail: Trail): void {
    trail.goneAt = performance.now();
    trail.blocked = undefined;
    this.context.health.clear(trail);
    this.update(trail, { gone_since: Date.now() });
  }

  /** Returns false if the path no longer leads to the trail's inode. */
  async open(trail: Trail, path: string = trail.position.path): Promise<boolean> {
    if (trail.file !== undefined) return true;
    if (this.opened.size >= MOST_OPEN) await this.closeQuietest();
    const file = await open(path);
    this.keepOpen(trail, file);
    const sighting = await sightOpen(path, file).catch(() => undefined);
    if (sighting?.inode === trail.position.inode) {
      trail.position.born = sighting.born;
      return true;
    }
    await this.close(trail);
    return false;
  }

  keepOpen(trail: Trail, file: FileHandle): void {
    trail.attach(file);
    this.opened.add(trail);
  }

  /** Gives one trail's open file to another. */
  handOver(from: Trail, to: Trail): void {
    to.attach(from.file);
    from.attach(undefined);
    this.opened.delete(from);
    this.opened.add(to);
  }

  async close(trail: Trail): Promise<void> {
    this.opened.delete(trail);
    await trail.close();
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.opened].map((trail) => this.close(trail)));
  }

  /** What has changed since the last call. */
  takeChanges(): Position[] {
    const { changes } = this;
    for (const { id, position } of this.changed) changes.push(this.positions.put(`file/${id}`, { ...position }));
    this.changed.clear();
    this.changes = [];
    return changes;
  }

  /** Takes over the positions that this input had before a pattern was added or removed. */
  private inherit(former: ReadonlyMap<string, Positions>): Positions {
    const { positions } = this;
    // After a reset, it is meant to start afresh.
    const name = former.has(positions.source) ? undefined : predecessorAmong(former, positions.source);
    if (name === undefined) return new Map();
    this.context.log.info(`Going on from the positions of ${name}`);
    for (const [key, value] of former.get(name)!)
      this.changes.push(positions.put(key, value), { ...positions.remove(key), source: name });
    return former.get(name)!;
  }

  private track(id: string, position: FilePosition): Trail {
    const trail = new Trail(id, position, new SentRecords(id, this.positions, (change) => this.changes.push(change)));
    this.byId.set(id, trail);
    this.index(trail);
    return trail;
  }

  private index(trail: Trail): void {
    this.byStem.put(trail);
    this.byInode.put(trail);
    this.byArchive.put(trail);
  }

  private async closeQuietest(): Promise<void> {
    let quietest: Trail | undefined;
    for (const trail of this.opened) {
      if (trail.listed && trail.position.modified < (quietest?.position.modified ?? Infinity)) quietest = trail;
    }
    if (quietest !== undefined) await this.close(quietest);
  }
}
