import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { Message } from '../../core/message/message.ts';
import { delimiterField, expectationFields, expectationsOf, literalDialect, recordFields } from '../csv/dialect.ts';
import { rereader } from '../csv/reread.ts';
import { rowScanner } from './rows.ts';

export default define({
  kind: 'scanner',
  name: 'csv',
  summary: 'Makes a message of each row of comma-separated values.',
  details: `Metadata: \`csv_row\`, from 0.

The first record is the header, and cells are taken as they stand. The \`csv\` and \`csv_tail\` inputs also find the
delimiter, pass over titles and read types. A bad row becomes a dead letter. The rows after it are read.`,
  config: z.strictObject({
    custom_delimiter: delimiterField('').describe('What divides the cells, if not a comma.'),
    continue_on_error: z.boolean().default(false).describe("Send a bad row's text on as a message flagged as failed."),
    ...expectationFields,
    ...recordFields,
  }),
  create(config, context) {
    const dialect = literalDialect({
      delimiter: config.custom_delimiter ?? ',',
      encoding: config.encoding,
      lazyQuotes: config.lazy_quotes,
      maxRecordSize: config.max_record_size,
      ...expectationsOf(config),
    });
    context.rereads(rereader(dialect, { metadataOf: (metadata) => metadata }));
    return rowScanner(dialect, context.name, ({ metadata }) => {
      let index = 0;
      // A copy that gains no key keeps its shape, which makes it several times cheaper.
      const numbered = { ...metadata, csv_row: 0 };
      const flagged = (text: string | Uint8Array, reason: string): Message =>
        Message.of(text, { ...numbered, csv_row: index++ }).withError(reason);
      return {
        row: (row) => Message.ofValue(row, { ...numbered, csv_row: index++ }),
        bad: config.continue_on_error ? flagged : undefined,
      };
    });
  },
});
