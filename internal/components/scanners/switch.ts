import { z } from 'zod';
import { Pattern } from '../../bloblang/regex/pattern.ts';
import { define } from '../../component/define.ts';
import { childScanner } from '../../component/fields.ts';
import { byName } from '../../scan/wrappers.ts';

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
