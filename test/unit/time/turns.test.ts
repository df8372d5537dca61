import { expect, test } from 'vitest';
import { nextTurn } from '../../../internal/core/time/turns.ts';
import { parseSchedule } from '../../../internal/core/time/schedule.ts';
import { useClock } from '../../support/sql/poller.ts';

test.each(['10s', '*/10 * * * * *'])('the next poll of %s is not put off by a clock that steps back', (schedule) => {
  const clock = useClock('2026-06-02T12:00Z');
  const dueAt = nextTurn(parseSchedule(schedule));
  clock.pass(-7_200_000);
  expect((dueAt - performance.now()) / 10_000).toBeCloseTo(1, 0);
});
