import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { childScanner } from '../../core/component/fields.ts';
import { Pattern } from '../../core/regex/pattern.ts';
import { byName } from './wrappers.ts';

export default define({
  kind: 'scanner',
  name: 'switch',
  summary: "Chooses a scanner by the file's name.",
  details: 'The first case that matches is used. A file that matches none counts as not read.',
  config: z.array(
    z.strictObject({
      re_match_name: z.string().default('').describe("A regular expression for the file's path; empty for any."),
      scanner: childScanner.describe('The scanner for those files.'),
    }),
  ),
  create: (cases, context) =>
    byName(cases.map((each) => [new Pattern(each.re_match_name), context.scanner(each.scanner)])),
});
