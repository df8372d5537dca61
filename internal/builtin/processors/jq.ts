import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { eachMessage } from '../../core/component/each-message.ts';
import { escapedJson } from '../../languages/bloblang/values.ts';
import { compileJq } from '../../languages/jq/index.ts';

export default define({
  kind: 'processor',
  name: 'jq',
  summary: 'Replaces each message with the result of a [jq](https://jqlang.org/manual/) query.',
  details: `A query that gives nothing drops the message, and one that gives several values makes an array of them. \`$metadata\` holds the message's metadata.

The dialect is Bento's: keys are always sorted, integers of any size are exact, regular expressions have Go's syntax, and a query cannot read files, other inputs or the environment. Modules, \`halt\` and the rarer functions of C's maths library are missing, and \`lint\` names any that a query uses.`,
  stateless: true,
  config: z.strictObject({
    query: z.string().describe('The query.'),
    raw: z.boolean().default(false).describe('Give the query the payload as a string, not as JSON.'),
    output_raw: z
      .boolean()
      .default(false)
      .describe('Write strings without quotes, and several results one after another.'),
  }),
  create({ query, raw, output_raw }, context) {
    const run = compileJq(query);
    return eachMessage(context, (message) => {
      const results = run(raw ? message.text : message.value, message.metadata);
      if (results.length === 0) return null;
      if (!output_raw) return message.withValue(results.length === 1 ? results[0]! : results);
      return message.withPayload(
        results.map((result) => (typeof result === 'string' ? result : escapedJson(result))).join(''),
      );
    });
  },
});
