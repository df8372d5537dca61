/**
 * A position in a TIMESTAMP column that has no zone is in the server's own: earlier versions stored it so, and an
 * operator copies it so from a client. Taken for UTC, it would skip rows. These make instants of such positions.
 */
import { ExpectedError } from '../../../../core/base/errors.ts';
import { isArray, isObject, type Value, type ValueObject } from '../../../../core/message/value.ts';
import { parseIso } from '../../../../core/time/iso.ts';
import { Timestamp } from '../../../../core/time/timestamp.ts';
import { UTC } from '../../../../core/time/zone.ts';
import type { Database } from '../../database.ts';
import type { Cell } from '../../driver.ts';
import type { PositionWriter } from '../../polling/positions.ts';
import { spell, spellingOf } from '../../polling/time-text.ts';
import type { Sample, TimeField } from '../../windows/time-field.ts';
import type { MysqlConnection } from './connection.ts';
import { toInstant } from './instants.ts';

type Stored = ReadonlyMap<string, Value>;

const WALL_CLOCK = { separator: ' ', suffix: '', offset: 0 };

export class ServerTimes {
  constructor(
    private readonly database: Database,
    private readonly writer: PositionWriter,
    private readonly signal: AbortSignal,
  ) {}

  /** For `sql_select`, whose query ends with the columns of the key. */
  async key(key: readonly Cell[], sql: string): Promise<readonly Cell[]> {
    if (!key.some(hasNoZone)) return key;
    const columns = (await this.columns(sql)).slice(-key.length);
    const cells: Cell[] = [];
    for (const [at, cell] of key.entries()) {
      cells.push(columns[at]?.givesInstants && hasNoZone(cell) ? await this.instant(cell) : cell);
    }
    return cells;
  }

  /** Every key in a ledger of `sql_select`. */
  async cursor(stored: Stored, sql: string): Promise<Stored> {
    const changes = new Map<string, Value>();
    for (const [name, value] of stored) {
      const holder = name === 'cursor' ? { key: isArray(value) ? value : [value] } : value;
      if (!isObject(holder) || !/^(?:cursor|\.first|\.span\/\d+)$/.test(name)) continue;
      const keys: Record<string, Value> = {};
      for (const field of ['key', 'after', 'through']) {
        const old = holder[field];
        if (!isArray(old)) continue;
        const key = await this.key(old as Cell[], sql);
        if (key.some((cell, at) => cell !== old[at])) keys[field] = key;
      }
      if (Object.keys(keys).length > 0) changes.set(name, name === 'cursor' ? keys.key! : { ...holder, ...keys });
    }
    return this.changed(stored, changes);
  }

  /** The window of an item of `sql_poll`, which took the server's wall clocks to be in the zone of its reference. */
  async window(stored: Stored, item: string, reference: TimeField, sql: string): Promise<Stored> {
    const window = stored.get(`.window/${item}`) as
      (ValueObject & { cursor: string; since: number; sample: Sample | null }) | undefined;
    if (reference.needsSample && !hasNoZone(window?.sample?.text)) return stored;
    const column = (await this.columns(sql)).find(({ name }) => name.toLowerCase() === reference.name.toLowerCase());
    if (!column?.givesInstants) return stored;
    if (!reference.needsSample) {
      throw new ExpectedError(`${reference.name} in the item ${item} is a TIMESTAMP, so remove its type and format`);
    }
    if (window === undefined || window.cursor !== stored.get(item)) return stored;
    const corrected = async (ms: number): Promise<number> =>
      parseIso(await this.instant(spell(ms, WALL_CLOCK, reference.zone))).toMillis();
    const since = await corrected(window.since);
    const scanned = await corrected(parseIso(window.cursor).toMillis());
    const cursor = Timestamp.fromMillis(scanned).toString();
    const sample = { text: toInstant(spell(since, WALL_CLOCK, UTC), UTC), isText: false };
    const moved = since === window.since ? { ...window } : { ...window, cursor, since, scanned, unfinished: null };
    return this.changed(
      stored,
      new Map<string, Value>().set(item, moved.cursor).set(`.window/${item}`, { ...moved, sample }),
    );
  }

  private changed(stored: Stored, changes: Stored): Stored {
    for (const [name, value] of changes) this.writer.put(name, value);
    return changes.size === 0 ? stored : new Map([...stored, ...changes]);
  }

  private async columns(sql: string): ReturnType<MysqlConnection['resultColumns']> {
    if (this.database.dialect.name !== 'mysql') return [];
    return this.database.use((connection) => (connection as MysqlConnection).resultColumns(sql), this.signal);
  }

  private instant(wallClock: string): Promise<string> {
    return this.database.use((connection) => (connection as MysqlConnection).instantOf(wallClock), this.signal);
  }
}

function hasNoZone(cell: Cell | undefined): cell is string {
  return spellingOf(cell)?.suffix === '';
}
