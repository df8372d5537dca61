import type { CronExpression } from 'cron-parser';
import { describeError, Refusal } from '../base/errors.ts';
import { lazyPackage } from '../base/modules.ts';
import { parseDuration } from '../base/units.ts';
import { zoneNamed } from './zone.ts';

const cronParser = lazyPackage<typeof import('cron-parser')>('cron-parser');

/** When something recurs. Times are milliseconds since 1970, as from `Date.now()`. */
export interface Schedule {
  /** The length of a plain duration, whose first turn is at once. Undefined for cron and `@every`, which wait for theirs. */
  readonly intervalMs: number | undefined;
  /** The first turn that is later than `after`; or `after` itself, for an interval of zero. */
  next(after: number): number;
}

const DESCRIPTORS: ReadonlyMap<string, string> = new Map([
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
  ['@monthly', '0 0 1 * *'],
  ['@weekly', '0 0 * * 0'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@hourly', '0 * * * *'],
]);

/**
 * Reads a duration (`10s`; empty for no pause), `@every 1m`, `@daily` and the like, or a cron expression with or without
 * seconds first. Cron runs in UTC unless it starts with `TZ=Europe/Paris`. Throws a `Refusal` for anything else.
 */
export function parseSchedule(text: string): Schedule {
  const intervalMs = text === '' ? 0 : parseDuration(text);
  if (intervalMs !== undefined) return { intervalMs, next: (after) => after + intervalMs };
  const [, zone = 'UTC', expression = ''] = /^(?:(?:CRON_)?TZ=(\S*)\s+)?(.*)$/s.exec(text.trim())!;
  try {
    const { name } = zoneNamed(zone);
    const next = expression.startsWith('@every ') ? every(expression.slice('@every '.length)) : cron(expression, name);
    return { intervalMs: undefined, next };
  } catch (error) {
    throw new Refusal(`"${text}" is neither a duration, such as 10s, nor a cron expression: ${describeError(error)}`);
  }
}

/** Runs on whole seconds, as cron does. */
function every(duration: string): Schedule['next'] {
  const ms = parseDuration(duration);
  if (ms === undefined) throw new Refusal('@every needs a duration');
  const seconds = Math.max(1, Math.floor(ms / 1000));
  return (after) => (Math.floor(after / 1000) + seconds) * 1000;
}

function cron(expression: string, zone: string): Schedule['next'] {
  const fields = (DESCRIPTORS.get(expression) ?? expression).split(/\s+/);
  if (fields.length < 5 || fields.length > 6) throw new Refusal(`expected 5 or 6 fields, found ${fields.length}`);
  const turns: CronExpression = cronParser().CronExpressionParser.parse(fields.join(' '), {
    tz: zone === 'Local' ? undefined : zone,
  });
  return (after) => {
    turns.reset(new Date(after));
    return turns.next().getTime();
  };
}
