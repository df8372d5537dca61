/** One file's turn: look at it, check that it is still what was read, read a page, and decide when to come back. */
import { resolve } from 'node:path';
import { describeError, errorCode } from '../../../core/base/errors.ts';
import { shellWord } from '../../../core/base/wording.ts';
import type { Context } from '../../../core/component/context.ts';
import { explainStop, Unreadable } from '../../../formats/csv/records.ts';
import type { Page } from '../../../formats/scan/cutting.ts';
import { kindOf } from '../../../runtime/health/error-kinds.ts';
import { Archives } from './archives.ts';
import { headMatches, matches } from './fingerprint.ts';
import { firstNamesOf } from './lineage.ts';
import { PageReader, type Reached } from './page-reader.ts';
import type { FollowSettings, Format } from './settings.ts';
import { sightOpen, type Sighting } from './sighting.ts';
import { Succession } from './succession.ts';
import type { Trail } from './trail.ts';
import type { Trails } from './trails.ts';

/** FAT keeps modification times to two seconds. */
const COARSEST_CLOCK_MS = 2000;
const DOUBT_RECHECK_MS = 250;

export class Turns {
  private readonly pages: PageReader;
  private readonly succession: Succession;
  private readonly archives: Archives;

  constructor(
    private readonly trails: Trails,
    private readonly format: Format,
    private readonly settings: FollowSettings,
    private readonly context: Context,
  ) {
    this.pages = new PageReader(trails, format, settings.batch_count, context.name);
    this.succession = new Succession(trails, format, context.log, settings.follow);
    this.archives = new Archives(trails, settings, format.keyed);
  }

  /** Passes over all of an open file if it is a gzip file, and says whether it was. */
  skipArchive(trail: Trail): Promise<boolean> {
    return this.archives.skip(trail);
  }

  /** Never throws: a file that cannot be read is reported and tried again, while the others go on. */
  async take(trail: Trail, page: Page): Promise<void> {
    try {
      await this.visit(trail, page);
    } catch (error) {
      trail.caughtUp = true;
      const { follow, poll_interval: pollInterval, rotation_grace: grace } = this.settings;
      trail.dueAt = follow ? performance.now() + Math.max(pollInterval, 1000) : Infinity;
      // The next poll finds out where it went.
      if (errorCode(error) === 'ENOENT' && follow) return;
      this.report(trail, error);
      if (!(error instanceof Unreadable) && trail.listed) await this.trails.close(trail);
      if (!trail.listed && performance.now() - trail.changedAt >= grace) await this.finish(trail);
    }
  }

  private async visit(trail: Trail, page: Page): Promise<void> {
    const { position } = trail;
    if (trail.isSpent && trail.listed) {
      Object.assign(trail, { dueAt: Infinity, caughtUp: true, reader: undefined });
      return this.trails.close(trail);
    }
    if (!(await this.trails.open(trail))) {
      trail.dueAt = this.settings.follow ? performance.now() + DOUBT_RECHECK_MS : Infinity;
      if (!this.settings.follow) this.context.incomplete(`${position.path} was replaced before it could be read`);
      return;
    }
    const onDisk = await sightOpen(position.path, trail.file!);
    trail.see(onDisk);
    if (!(await this.archives.unpack(trail, onDisk))) return;
    const sighting = trail.seen!;
    const unread = position.offset === 0 && position.generation === null && sighting.size > 0;
    if (unread && !((await this.archives.mayBegin(trail)) && (await this.succession.mayBegin(trail)))) return;
    if (unread && position.layout === null)
      Object.assign(position, await this.trails.lineage.of(trail, this.format.keyed));
    if (!(await this.prepare(trail, sighting))) return this.changed(trail);

    const quiet = performance.now() - trail.changedAt;
    const reached = await this.pages.read(trail, quiet >= this.flushDelay(trail), page);
    if (reached === 'changed') return this.changed(trail);
    if (position.holes.length > 0) await this.pages.mend(trail, page);
    Object.assign(position, { size: sighting.size, modified: sighting.modified });
    trail.shrankAt = undefined;
    if (trail.blocked !== undefined) this.context.health.clear(trail, `${position.path} is being read again`);
    trail.blocked = undefined;
    trail.dueAt = 0;
    trail.midway = reached === 'page';
    if (!trail.midway) await this.rest(trail, reached, quiet);
  }

  /** Returns false if the file is no longer what was read. Its last bytes before the offset are checked with the page. */
  private async prepare(trail: Trail, { size, modified }: Sighting): Promise<boolean> {
    const { format, trails } = this;
    const { position } = trail;
    const { crc, offset } = position;
    const touched = size !== position.size || modified !== position.modified;
    if (size < position.skip_until) trails.update(trail, { skip_until: 0 });
    if (format.keyed) {
      if (trail.scanOf === undefined && (touched || trail.racy)) this.rescan(trail);
    } else if (position.settings !== format.settings) {
      if (!(await matches(crc, trail.content, offset))) return false;
      trail.rewind();
      const skipUntil = Math.max(offset, position.skip_until);
      trails.update(trail, { settings: format.settings, skip_until: skipUntil, former_layout: null });
    } else if (touched || (trail.racy && !trail.midway)) {
      trail.racy = isRacy(trail);
      const inPlace = touched && size === position.size && trail.paddedSize === undefined;
      return (inPlace ? matches : headMatches)(crc, trail.content, offset);
    }
    return true;
  }

  private rescan(trail: Trail): void {
    trail.position.first_names = firstNamesOf(trail.position);
    trail.rewind();
    trail.sent.beginScan();
    trail.scanOf = trail.seen;
    trail.racy = isRacy(trail);
    this.trails.update(trail, { settings: this.format.settings });
  }

  private async changed(trail: Trail): Promise<void> {
    if (this.format.keyed) this.rescan(trail);
    else if (!(await this.shrankMeanwhile(trail))) return this.succession.rewritten(trail);
    trail.dueAt = 0;
  }

  /** If so, the size that this turn saw would make a truncation look like an overwrite. */
  private async shrankMeanwhile({ position: { path, offset, gzip }, seen, file }: Trail): Promise<boolean> {
    return !gzip && seen!.size >= offset && (await sightOpen(path, file!)).size < offset;
  }

  /** How long a file must be quiet for its end to count as the end of a record. */
  private flushDelay(trail: Trail): number {
    const { follow, flush_after: flushAfter = Infinity, rotation_grace: grace } = this.settings;
    return follow && !trail.position.gzip ? Math.min(flushAfter, trail.retired ? grace : Infinity) : 0;
  }

  /** The turn reached the file's end. Any change makes it due at once; these are the reasons to look without one. */
  private async rest(trail: Trail, reached: Reached, quiet: number): Promise<void> {
    const { follow, poll_interval: pollInterval, rotation_grace: grace } = this.settings;
    const now = performance.now();
    trail.caughtUp = true;

    const waits = [trail.racy ? COARSEST_CLOCK_MS : Infinity];
    if (this.format.keyed) {
      // What changed behind the cursor during this scan is found by another.
      if (trail.scanOf !== undefined && trail.scanOf.modified !== trail.seen!.modified) {
        trail.racy = true;
        waits.push(0);
      }
      trail.scanOf = undefined;
      if (trail.sent.endScan(follow ? grace : 0)) waits.push(grace);
    }
    // A reader holds on to the last text that it read, which adds up over many idle files.
    if (!trail.racy) trail.reader = undefined;
    if (reached === 'doubt') waits.push(DOUBT_RECHECK_MS);
    // A writer that maps the file into memory changes neither its size nor its time.
    if (trail.paddedSize !== undefined || trail.position.holes.length > 0) waits.push(pollInterval);
    if (trail.position.held > 0 && quiet < this.flushDelay(trail)) waits.push(this.flushDelay(trail) - quiet);
    if (!trail.listed) waits.push(grace - quiet);
    trail.dueAt = follow ? now + Math.min(...waits) : Infinity;
    if (!trail.listed && quiet >= grace) await this.finish(trail);
  }

  private async finish(trail: Trail): Promise<void> {
    this.trails.update(trail, { fate: trail.seen?.linked ? 'moved' : null });
    this.trails.writeOff(trail, 'was rotated away');
    await this.trails.abandon(trail);
  }

  private report(trail: Trail, error: unknown): void {
    const where = error instanceof Unreadable ? explainStop(trail.cursor, error) : describeError(error);
    const problem = `${trail.position.path} cannot be read on: ${where}`;
    const { path } = trail.position;
    const inspect = `${this.format.inspector} ${shellWord(resolve(path))}`;
    const unreadable = {
      kind: 'unreadable file',
      advice: 'The other files go on. The log says what to set.',
      command: inspect,
    };
    const trouble = { ...(error instanceof Unreadable ? unreadable : kindOf(error)), subject: path };
    if (!this.settings.follow) this.context.incomplete(problem, trouble);
    else this.context.health.raise(trail, { ...trouble, health: 'degraded', detail: problem });
    trail.blocked = problem;
    Object.assign(trail.position, { read_to: 0, held: 0 });
  }
}

/** Goes by when the change was seen, since neither the file's clock nor the machine's can be trusted. */
function isRacy({ changedAt }: Trail): boolean {
  return performance.now() - changedAt < COARSEST_CLOCK_MS;
}
