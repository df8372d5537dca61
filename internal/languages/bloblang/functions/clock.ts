import { fineClock } from '../../../core/time/now.ts';
import { inZone, localZone } from '../../../core/time/zone.ts';
import { defineFunction, type FunctionFamily } from '../table.ts';
import { UNIX_UNITS, unixTime } from '../times.ts';

const now = fineClock();

export const clockFunctions: FunctionFamily = {
  title: 'The clock',
  entries: [
    defineFunction({
      name: 'now',
      summary: "The time, as a string in RFC 3339 and in the machine's zone.",
      impure: 'varies',
      examples: [['root.seen_on = now().ts_format("2006-01-02", "UTC")']],
      run: () => inZone(now(), localZone()).toString(),
    }),
    ...UNIX_UNITS.map(([ending, unit, perSecond]) =>
      defineFunction({
        name: `timestamp_unix${ending}`,
        summary: `The time, in ${unit} since 1970.`,
        impure: 'varies',
        examples: [[`root.seen_at = timestamp_unix${ending}()`]],
        run: () => unixTime(now(), perSecond),
      }),
    ),
  ],
};
