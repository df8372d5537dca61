import { z } from 'zod';
import { define } from '../../core/component/define.ts';
import { Identity, type Origin } from '../../core/message/identity.ts';
import type { Metadata } from '../../core/message/message.ts';
import { dialectFields, dialectOf, expectationFields, expectationsOf } from '../../formats/csv/dialect.ts';
import { rowMessage } from '../../formats/csv/records.ts';
import { tableReporter } from '../../formats/csv/report.ts';
import { rereader } from '../../formats/csv/reread.ts';
import type { Table } from '../../formats/csv/table.ts';
import { rowScanner } from '../../formats/scan/rows.ts';
import { fileFields, fileInput } from './file-input.ts';
import { fileLayouts } from './file-layouts.ts';

export default define({
  kind: 'input',
  name: 'csv',
  summary: 'Reads CSV files once, one message a row.',
  details: `A file is read as \`csv_tail\` reads it, but no position is kept. Each row is an object keyed by the header.

Metadata: \`path\`, \`mod_time\`, \`mod_time_unix\`, and \`header\`, the names in the file's order.

A bad row becomes a dead letter. The rows after it are read.`,
  config: z.strictObject({
    ...fileFields,
    batch_count: z.int().min(1).default(1).describe("Rows in a batch. A file's last batch may have fewer."),
    ...dialectFields,
    ...expectationFields,
  }),
  target: ({ paths }) => paths.join(', '),
  create(config, context) {
    const dialect = { ...dialectOf(config), ...expectationsOf(config) };
    context.rereads(
      rereader(dialect, {
        layoutInFile: fileLayouts(dialect),
        metadataOf: (metadata, { table }) => withHeader(metadata, table),
      }),
    );
    const report = tableReporter('csv', dialect, context);
    const scanner = rowScanner(dialect, context.name, (stream) => {
      let { metadata } = stream;
      let origin: Origin = {};
      return {
        onTable(table, before) {
          report(stream.name, table, before);
          metadata = withHeader(metadata, table);
          origin = { columns: table.maker.columns };
        },
        row: (row, _, source) => rowMessage(row, metadata, Identity.at(origin), source),
      };
    });
    return fileInput(config, scanner, config.batch_count, context);
  },
});

function withHeader(metadata: Metadata, table: Table | undefined): Metadata {
  return table?.names ? { ...metadata, header: table.names } : metadata;
}
