import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { autoReplayNacks, count } from '../../core/component/fields.ts';
import { recordFields } from '../../formats/csv/dialect.ts';
import { Follower } from './tail/follower.ts';
import { lineFormat } from './tail/line-format.ts';
import { followFields } from './tail/settings.ts';

export default define({
  kind: 'input',
  name: 'file_tail',
  summary: 'Follows a text file as it grows, one message a line, through restarts and rotations.',
  details: `It follows files as \`csv_tail\` does, with the same guarantees: see docs/csv.md. Empty lines are left out.

Metadata: \`file_tail_path\`, \`file_tail_position\` (the offset at which the line starts, as text), \`path\`, \`line\` and
\`row_id\`.`,
  config: z.strictObject({
    path: z.string().min(1).describe('The file to follow, or a pattern with `*`, `?`, `[a-z]` or `**`.'),
    ...followFields,
    max_record_size: recordFields.max_record_size,
    line_buffer: count.default(1000).describe('Has no effect: lines are read only as fast as they are taken.'),
    auto_replay_nacks: autoReplayNacks,
  }),
  target: ({ path }) => path,
  create(config, context) {
    const settings = { ...config, paths: [config.path], batch_count: 1 };
    return new Follower(settings, lineFormat(config.max_record_size), context, config.auto_replay_nacks);
  },
});
