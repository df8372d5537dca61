/**
 * A DATETIME takes the wall clock that it is sent, while a TIMESTAMP takes it to be in the session's zone. Which of the
 * two a placeholder feeds cannot be known, so a statement runs in a zone where the wall clocks of `loc` are true.
 */
import mysql from 'mysql2';
import { Refusal } from '../../../../core/base/errors.ts';
import { offsetText } from '../../../../core/time/digits.ts';
import { Timestamp } from '../../../../core/time/timestamp.ts';
import { findZone, fixedZone, inZone, UTC, type Zone } from '../../../../core/time/zone.ts';
import { wallClockText } from '../../cells.ts';
import type { Cell, Statement } from '../../driver.ts';
import { timestampColumns } from './catalog.ts';
import { mysql as dialect } from './dialect.ts';

const OFFSET = /^([-+])(\d\d):(\d\d)$/;
/** No TIMESTAMP is later than this, or before 1970. */
const LAST_SECOND = 2 ** 32;

export class SessionZone {
  /** The zone that the DSN or the user's SQL chose, by the server's name for it. */
  private home = '';
  private current = '';
  private serverDefault = '';

  constructor(
    private readonly loc: Zone,
    private readonly ask: (sql: string) => Promise<Cell[]>,
  ) {}

  /** The zone that the server now shows a TIMESTAMP in. It does not tell the rules of SYSTEM, so `loc` stands for that. */
  get shown(): Zone {
    return offsetZone(this.current) ?? findZone(this.current) ?? this.loc;
  }

  /** Set unless the DSN chose a zone with changing clocks, in which the text of a TIMESTAMP may mean two instants. */
  get fixedHome(): Zone | undefined {
    return offsetZone(this.home);
  }

  /** Call it whenever something else may have set the zone. */
  async learn(): Promise<void> {
    const [session, global] = (await this.ask('SELECT @@time_zone, @@global.time_zone')) as [string, string];
    if (session !== this.current) this.home = this.current = session;
    this.serverDefault = global;
  }

  async suit({ sql, args }: Statement): Promise<void> {
    const times = args.filter(fitsTimestamp).map((time) => inZone(time, this.loc));
    const zone = times.length === 0 ? this.home : await this.zoneFor(times, sql);
    if (zone === this.current) return;
    await this.ask(mysql.format('SET time_zone = ?', [zone]));
    this.current = zone;
  }

  private async zoneFor(times: readonly Timestamp[], sql: string): Promise<string> {
    const { offset } = times[0]!;
    const shared = times.every((time) => time.offset === offset) ? offsetText(offset, ':') : undefined;
    if (shared !== undefined && this.fixedHome !== undefined) return shared;
    if (await this.isTrueIn(this.home, times)) return this.home;
    if (shared !== undefined) return shared;
    for (const zone of [this.loc.name, this.serverDefault]) if (await this.isTrueIn(zone, times)) return zone;
    const columns = timestampColumns(sql, dialect);
    if ((await this.ask(mysql.format(columns.sql, columns.args as string[]))).length === 0) return this.home;
    throw new Refusal(
      `the statement has times on both sides of a change of clocks, and the server does not know ${this.loc.name}; ` +
        'load its time zone tables, or remove loc from the dsn',
    );
  }

  /** A server with no zone tables gives NULL for a name. */
  private async isTrueIn(zone: string, times: readonly Timestamp[]): Promise<boolean> {
    const oneEachQuarterHour = new Map(times.map((time) => [Math.floor(time.seconds / 900), time]));
    const checks = [...oneEachQuarterHour.values()].map((time) =>
      mysql.format("CONVERT_TZ(?, ?, '+00:00') = ?", [toSecond(time), zone, toSecond(inZone(time, UTC))]),
    );
    return Number((await this.ask(`SELECT ${checks.join(' AND ')}`))[0]) === 1;
  }
}

function offsetZone(name: string): Zone | undefined {
  const [, sign, hours, minutes] = OFFSET.exec(name) ?? [];
  if (sign === undefined) return undefined;
  const size = Number(hours) * 3600 + Number(minutes) * 60;
  return size === 0 ? UTC : fixedZone('', sign === '-' ? -size : size);
}

function fitsTimestamp(cell: Cell): cell is Timestamp {
  return cell instanceof Timestamp && cell.seconds > 0 && cell.seconds < LAST_SECOND;
}

function toSecond(time: Timestamp): string {
  return wallClockText(time).slice(0, 19);
}
