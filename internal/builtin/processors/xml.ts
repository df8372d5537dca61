import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { eachMessage } from '../../core/component/each-message.ts';
import { parseXml } from '../../formats/xml.ts';

export default define({
  kind: 'processor',
  name: 'xml',
  summary: 'Turns each XML document into JSON.',
  details: `An element becomes a key, and repeated elements an array. An attribute becomes \`-name\`, and text beside attributes or children \`#text\`. Namespace prefixes, comments and declarations are dropped, and entities that a document declares are never expanded or fetched.

The bytes are read as UTF-8 unless the document declares another encoding. Elements may be nested 500 deep.`,
  stateless: true,
  config: z.strictObject({
    operator: z.enum(['to_json']).describe('What to do.'),
    cast: z.boolean().default(false).describe('Make numbers and booleans of text that spells them.'),
  }),
  create: ({ cast }, context) => eachMessage(context, (message) => message.withValue(parseXml(message.bytes, cast))),
});
