import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { duration } from '../../core/component/fields.ts';
import { dialectFields, dialectOf } from '../../formats/csv/dialect.ts';
import { Follower } from './tail/follower.ts';
import { followFields } from './tail/settings.ts';
import { tableFormat } from './tail/table-format.ts';

export default define({
  kind: 'input',
  name: 'csv_tail',
  summary: 'Follows CSV files as they grow, one message a row, through restarts and rotations.',
  details: `Each row is an object keyed by the header. Only whole records are sent, and each file's position is stored with
its rows: in the SQLite buffer or, without one, in the state file. Give the input a \`label\`, so that its positions
survive a change to \`paths\`.

Metadata: \`path\`, \`line\`, and \`row_id\`, which is the same whenever that row is delivered again.

A bad row becomes a dead letter. docs/csv.md has the dialects, types, metrics, guarantees and their limits.`,
  config: z.strictObject({
    paths: z.array(z.string().min(1)).min(1).describe('Files to follow. `*`, `?`, `[a-z]` and `**` are patterns.'),
    ...followFields,
    batch_count: z.int().min(1).default(1).describe('Most rows in a batch. A batch never waits to be filled.'),
    ...dialectFields,
    open_quote_timeout: duration
      .prefault('10s')
      .describe('How long a quote may stay open in front of further rows before its own row is a bad one.'),
    key: z
      .array(z.string())
      .default([])
      .describe('For a circular or rewritten file: the columns that identify a record. New and changed ones are sent.'),
  }),
  target: ({ paths }) => paths.join(', '),
  create(config, context) {
    if (config.key.length > 0 && config.header_row === 'none' && Object.keys(config.columns).length === 0) {
      throw new Error('key needs names: with header_row none, give them in columns');
    }
    const dialect = { ...dialectOf(config), openQuoteTimeout: config.open_quote_timeout };
    return new Follower(config, tableFormat(dialect, config.key, context), context, true);
  },
});
