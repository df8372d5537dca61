import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks, duration, optionalDuration } from '../../core/component/fields.ts';
import { Database } from './database.ts';
import { connectionFields, databaseOf, timeout } from './fields.ts';
import { LOOK_BACK_HELP, POLL_TIMEOUT_MS, scheduleFields, scheduleOf } from './polling/fields.ts';
import { PositionWriter } from './polling/positions.ts';
import { Item, itemFields } from './windows/item.ts';
import { poller } from './windows/poller.ts';

export default define({
  kind: 'input',
  name: 'sql_poll',
  summary: 'Runs your own queries over a moving window of time, and gives a message for each new row.',
  details: `\`@StartTime\` and \`@EndTime\` are bound as parameters, in the reference field's type, format and zone. Whichever
comparisons the query uses, no row is lost or sent twice at an edge, on a tie, or when it arrives within \`look_back\`.
Aggregates and \`LIMIT\` are outside that promise. A row with a time that cannot be read is a dead letter. See
[Polling a database](../sql-polling.md).

| Metadata | Holds |
| --- | --- |
| \`sql_poll_source\` | the input's label, or else its place in the config |
| \`sql_poll_item\` | the item's name |
| \`sql_poll_start\`, \`sql_poll_end\` | the window, as ISO text; with the item, they identify one query |
| \`row_id\` | an id that is the same whenever that row is read again |
| \`sql_columns\` | the names of the columns, in order |
| \`sql_datetime_fields\` | the names of the datetime fields |
| \`sql_poll_last\` | \`true\`, on the last row of each query only |`,
  config: z.strictObject({
    ...connectionFields,
    timeout: timeout(`${POLL_TIMEOUT_MS / 1000}s`),
    ...scheduleFields,
    max_read_interval: optionalDuration.describe('Cut a longer span of time into sub-queries of this length.'),
    read_delay: duration.prefault('0s').describe('The pause between sub-queries.'),
    look_back: optionalDuration.describe(
      `${LOOK_BACK_HELP} By default 1h, or 30s for a query that aggregates or has a \`LIMIT\`.`,
    ),
    items: z
      .array(itemFields)
      .min(1)
      .refine((items) => new Set(items.map(({ name }) => name)).size === items.length, 'two items have the same name')
      .describe(
        'The queries. They run one after another, each with its own cursor, and may have their own `interval`.',
      ),
    auto_replay_nacks: autoReplayNacks,
  }),
  target: databaseOf,
  create(config, context) {
    const database = new Database(config, context, 'read');
    const positions = context.positions(`sql_poll ${database.dialect.name} ${database.target.name}`);
    const writer = new PositionWriter(positions);
    const items = config.items.map((settings) => ({
      item: new Item(settings, config, database, writer, context),
      schedule: scheduleOf(settings) ?? scheduleOf(config),
    }));
    return { ...poller(items, database, positions, writer, context.health), replayNacks: config.auto_replay_nacks };
  },
});
