import { integer } from '../../../core/message/value.ts';
import { addPeriod, parseGoDuration, parsePeriod, roundTime, toNanos } from '../../../core/time/duration.ts';
import type { TimeFormat } from '../../../core/time/format.ts';
import { goLayout } from '../../../core/time/go-layout.ts';
import { strftime } from '../../../core/time/strftime.ts';
import type { Timestamp } from '../../../core/time/timestamp.ts';
import { findZone, inZone, type Zone } from '../../../core/time/zone.ts';
import { Failure } from '../failure.ts';
import { kind } from '../kinds.ts';
import { defineMethod, optional, param, parameterOf, type MethodFamily } from '../table.ts';
import { checkedInteger, RFC_3339, timeKind, UNIX_UNITS, unixTime } from '../times.ts';
import { MAX_INT64, MIN_INT64 } from '../values.ts';

const onTime = { target: timeKind, bareErrors: true } as const;
const onText = { target: kind.string, bareErrors: true } as const;

const ZONE = 'An IANA name such as `Europe/Paris`, or `UTC` or `Local`.';
const zoneToShow = optional(param.string('tz', `${ZONE} Without it, the time keeps its own zone.`));
const layoutAbout = "How Go's reference time, `Mon Jan 2 15:04:05 -0700 MST 2006`, would be written.";
const directives = param.string('format', 'Text with directives such as `%Y` and `%H`.');

function zoneArgument(name: string): Zone {
  const zone = findZone(name);
  if (zone === undefined) throw new Failure(`failed to parse timezone location name: unknown time zone ${name}`);
  return zone;
}

function writer(format: TimeFormat, zoneName: string | undefined): (time: Timestamp) => string {
  const zone = zoneName === undefined ? undefined : zoneArgument(zoneName);
  if (format.source !== RFC_3339.source) return (time) => format.format(time, zone);
  return (time) => (zone === undefined ? time : inZone(time, zone)).toString();
}

function reader(format: TimeFormat): (text: string) => Timestamp {
  return (text) => format.parse(text);
}

export const timeMethods: MethodFamily = {
  title: 'Times and durations',
  entries: [
    defineMethod({
      name: 'ts_parse',
      deprecatedNames: ['parse_timestamp'],
      summary: 'Reads a string by a Go layout. A time with no offset is in UTC.',
      ...onText,
      params: [param.string('format', layoutAbout)],
      examples: [
        [
          'root.at = this.at.ts_parse("02.01.2006 15:04")',
          '{"at":"05.03.2024 06:07"}',
          '{"at":"2024-03-05T06:07:00Z"}',
        ],
      ],
      prepare: (layout) => reader(goLayout(layout)),
    }),
    defineMethod({
      name: 'ts_strptime',
      deprecatedNames: ['parse_timestamp_strptime'],
      summary: 'Reads a string by a strptime format. A time with no offset is in UTC.',
      ...onText,
      params: [directives],
      examples: [
        [
          'root.at = this.at.ts_strptime("%d/%b/%Y:%T %z")',
          '{"at":"05/Mar/2024:06:07:08 +0100"}',
          '{"at":"2024-03-05T06:07:08+01:00"}',
        ],
      ],
      prepare: (format) => reader(strftime(format)),
    }),
    defineMethod({
      name: 'ts_format',
      deprecatedNames: ['format_timestamp'],
      summary:
        'Writes a time by a Go layout. Like each method on times, it takes a timestamp, a string in RFC 3339, or seconds since 1970.',
      ...onTime,
      params: [param.string('format', layoutAbout, RFC_3339.source), zoneToShow],
      examples: [
        [
          'root = this.at.ts_format("2 Jan 2006, 15:04 MST", "Europe/Paris")',
          '{"at":1720000000}',
          '3 Jul 2024, 11:46 CEST',
        ],
      ],
      prepare: (layout, zone) => writer(goLayout(layout), zone),
    }),
    defineMethod({
      name: 'ts_strftime',
      deprecatedNames: ['format_timestamp_strftime'],
      summary: 'Writes a time by a strftime format.',
      ...onTime,
      params: [directives, zoneToShow],
      examples: [
        ['root = this.at.ts_strftime("%G-W%V %T.%f")', '{"at":"2024-12-30T06:07:08.5Z"}', '2025-W01 06:07:08.500000'],
      ],
      prepare: (format, zone) => writer(strftime(format), zone),
    }),
    ...UNIX_UNITS.map(([ending, unit, perSecond]) =>
      defineMethod({
        name: `ts_unix${ending}`,
        deprecatedNames: [`format_timestamp_unix${ending}`],
        summary: `A time in whole ${unit} since 1970.`,
        ...onTime,
        examples: [[`root = this.at.ts_unix${ending}()`, '{"at":"1970-01-01T00:01:00Z"}', String(60 * perSecond)]],
        run: (time) => unixTime(time, perSecond),
      }),
    ),
    defineMethod({
      name: 'ts_tz',
      summary: 'The same instant, shown in another zone.',
      ...onTime,
      params: [param.string('tz', ZONE)],
      examples: [
        [
          'root.at = this.at.ts_tz("Asia/Kolkata")',
          '{"at":"2024-03-05T06:00:00Z"}',
          '{"at":"2024-03-05T11:30:00+05:30"}',
        ],
      ],
      prepare(name) {
        const zone = zoneArgument(name);
        return (time) => inZone(time, zone);
      },
    }),
    defineMethod({
      name: 'ts_round',
      summary: 'The nearest multiple of a duration, counted in UTC. Half rounds up.',
      ...onTime,
      params: [param.int64('duration', 'In nanoseconds.')],
      examples: [
        [
          'root.slot = this.at.ts_round("15m".parse_duration())',
          '{"at":"2024-03-05T06:07:30Z"}',
          '{"slot":"2024-03-05T06:15:00Z"}',
        ],
      ],
      run: roundTime,
    }),
    defineMethod({
      name: 'ts_sub',
      summary:
        'The nanoseconds from another time to this one. It stops at the ends of a 64-bit integer, about 292 years.',
      ...onTime,
      params: [parameterOf(timeKind)('t2', 'The time to count from.')],
      examples: [
        [
          'root = this.end.ts_sub(this.start)',
          '{"start":"2024-03-05T06:00:00Z","end":"2024-03-05T06:00:01.5Z"}',
          '1500000000',
        ],
      ],
      run(time, since) {
        const seconds = time.seconds - since.seconds;
        if (Math.abs(seconds) < 9e6) return seconds * 1e9 + (time.nanos - since.nanos);
        const nanos = toNanos(time) - toNanos(since);
        return integer(nanos > MAX_INT64 ? MAX_INT64 : nanos < MIN_INT64 ? MIN_INT64 : nanos);
      },
    }),
    ...(
      [
        ['add', 1, 'Adds', '2024-04-06T08:00:00Z'],
        ['sub', -1, 'Subtracts', '2024-02-04T04:00:00Z'],
      ] as const
    ).map(([name, direction, verb, result]) =>
      defineMethod({
        name: `ts_${name}_iso8601`,
        summary: `${verb} an ISO 8601 duration. Whole years, months, weeks and days follow the calendar of the time's zone, and a day past the end of a month runs on into the next.`,
        ...onTime,
        params: [param.string('duration', 'Such as `P1DT12H`.')],
        examples: [
          [`root.at = this.at.ts_${name}_iso8601("P1M1DT2H")`, '{"at":"2024-03-05T06:00:00Z"}', `{"at":"${result}"}`],
        ],
        prepare(duration) {
          const period = parsePeriod(duration);
          return (time) => addPeriod(time, period, direction);
        },
      }),
    ),
    defineMethod({
      name: 'parse_duration',
      summary: 'The nanoseconds in a duration such as `1h30m`. The units are `ns`, `us`, `ms`, `s`, `m` and `h`.',
      ...onText,
      examples: [['root = this.wait.parse_duration()', '{"wait":"1m0.5s"}', '60500000000']],
      run: (text) => integer(parseGoDuration(text)),
    }),
    defineMethod({
      name: 'parse_duration_iso8601',
      summary:
        'The nanoseconds in an ISO 8601 duration. A day is 24 hours, a year 365.2425 days and a month a twelfth of that.',
      ...onText,
      examples: [['root = this.wait.parse_duration_iso8601()', '{"wait":"PT1M0.5S"}', '60500000000']],
      run: (text) => checkedInteger(parsePeriod(text).averageNanos),
    }),
  ],
};
