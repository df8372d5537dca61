import { z } from 'zod';
import { duration } from '../../../core/component/fields.ts';
import type { SelectSettings } from '../fields.ts';
import { LOOK_BACK_HELP, LOOK_BACK_MS, zone } from '../polling/fields.ts';
import { HOUR_MS } from '../polling/time-text.ts';

export const cursorFields = z.strictObject({
  columns: z.array(z.string()).min(1).describe('Columns that grow as rows are added. They need an index.'),
  start: z
    .union([z.enum(['start', 'end']), z.array(z.union([z.string(), z.number(), z.bigint()]))])
    .default('start')
    .describe('Where the first run begins: `start`, `end`, or after these values of the columns.'),
  page_size: z.int().min(1).default(5000).describe('Rows to a query. Rows that tie with the last come with it.'),
  look_back: duration.prefault(`${LOOK_BACK_MS / HOUR_MS}h`).describe(LOOK_BACK_HELP),
  timezone: zone.optional().describe('The zone of a first column that holds times with no zone of their own.'),
});

export type CursorSettings = z.output<typeof cursorFields>;

export interface FollowerSettings extends SelectSettings {
  readonly cursor: CursorSettings;
  readonly auto_replay_nacks: boolean;
}
