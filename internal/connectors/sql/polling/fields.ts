import { z } from 'zod';
import { describeError, ExpectedError } from '../../../core/base/errors.ts';
import { parseSchedule, type Schedule } from '../../../core/time/schedule.ts';
import { zoneNamed } from '../../../core/time/zone.ts';

/** Text that `read` converts. What it throws is reported at the field. */
export function converted<T>(read: (text: string) => T): z.ZodType<T, string> {
  return z.string().transform((text, context) => {
    try {
      return read(text);
    } catch (error) {
      context.addIssue(describeError(error));
      return z.NEVER;
    }
  });
}

export const zone = converted(zoneNamed);

const schedule = converted((text) => (text === '' ? undefined : parseSchedule(text))).optional();

export const scheduleFields = {
  interval: schedule.describe('How often to poll: a duration or a cron expression. Without it, catch up and finish.'),
  cron: schedule.describe('Another name for `interval`.'),
};

export function scheduleOf({ interval, cron }: z.output<z.ZodObject<typeof scheduleFields>>): Schedule | undefined {
  if (interval !== undefined && cron !== undefined) throw new ExpectedError('set interval or cron, not both');
  return interval ?? cron;
}

export const LOOK_BACK_MS = 3_600_000;
export const LOOK_BACK_HELP =
  'How late a row may commit and still be delivered. On PostgreSQL, an open transaction extends it.';

export const POLL_TIMEOUT_MS = 30_000;
