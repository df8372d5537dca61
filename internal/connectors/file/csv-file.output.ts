import { z } from 'zod';
import { LONGEST_TIMER_MS } from '../../core/base/clock.ts';
import { describeError } from '../../core/base/errors.ts';
import type { Context } from '../../core/component/context.ts';
import { PartialFailure, type Output } from '../../core/component/contracts.ts';
import { define } from '../../core/component/define.ts';
import { count, interpolation, optionalDuration, size } from '../../core/component/fields.ts';
import { tokenFormat } from '../../core/time/token-format.ts';
import { inZone, zoneNamed } from '../../core/time/zone.ts';
import { isDelimiter } from '../../formats/csv/parser.ts';
import { kindOf } from '../../runtime/health/error-kinds.ts';
import { LOCAL, Patience } from '../../runtime/net/patience.ts';
import { FileSet } from './csv-output/file-set.ts';
import { headerFromRows, listedHeader } from './csv-output/headers.ts';
import { FileNames } from './csv-output/names.ts';
import { RowWriter } from './csv-output/rows.ts';
import { Staging } from './csv-output/staging.ts';

const RETRY_MS = 1000;

export default define({
  kind: 'output',
  name: 'csv_file',
  summary: 'Writes rows to CSV files, each of which appears under its name only when it is whole.',
  details: `Each message is an object with a field for each column. Rows are acknowledged once synced to a hidden staging
file, which gets its name at rotation, at the end of input or, after a crash, at the next start. A file never replaces
another: \`_1\`, \`_2\` and so on are added to a name that is taken.

Columns are in the order of the metadata \`sql_columns\` or \`header\`, and then in the row's own. A row with a field that
the header lacks starts a new file that has it. The datetime fields are those in the metadata \`sql_datetime_fields\`.`,
  config: z.strictObject({
    path: interpolation.describe(
      "The name of each file. `@ConnectorName` is the input's label, `@ItemName` the `sql_poll` item, and `@CurrentDate` the time in UTC at which the file was begun, as `yyyy_MM_dd_HH_mm_ss_SSS`.",
    ),
    delimiter: z
      .string()
      .refine(
        isDelimiter,
        'expected one character, other than a quote or a line break; a tab is "\\t" in double quotes',
      )
      .default(',')
      .describe('The character between cells.'),
    columns: z
      .array(z.string())
      .default([])
      .describe('The columns to write, in order. Any other field is left out, with a warning.'),
    compression: z.enum(['none', 'gzip']).default('none').describe('`gzip` also adds `.gz` to the name.'),
    datetime_format: z
      .string()
      .default('')
      .describe(
        'How to write datetime fields, such as `yyyy-MM-dd HH:mm:ss.SSS`. By default, RFC 3339 with every digit.',
      ),
    timezone: z.string().default('UTC').describe('The zone to write datetime fields in.'),
    escape_formulas: z
      .boolean()
      .default(true)
      .describe("Put `'` before text that a spreadsheet would run as a formula. Numbers are left alone."),
    rotate: z
      .strictObject({
        count: count.default(0).describe('Finish a file at this many rows; 0 for no limit.'),
        byte_size: size
          .prefault(0)
          .describe('Finish it once it has this many bytes, before compression; 0 for no limit.'),
        period: optionalDuration.describe('Finish it this long after its first row.'),
      })
      .prefault({})
      .describe('When to finish a file. By default each `sql_poll` query makes one, and other rows make one a minute.'),
  }),
  target: ({ path }) => path.source,
  create(settings, context) {
    const { log, inputLabel } = context;
    const { rotate, columns } = settings;
    if (settings.path.fixed?.match(/(^|\/)$/)) throw new Error('path must end with the name of a file');
    const zone = zoneNamed(settings.timezone);
    const format = settings.datetime_format === '' ? undefined : tokenFormat(settings.datetime_format);
    const gzip = settings.compression === 'gzip';
    const names = new FileNames(settings.path, gzip);
    const staging = new Staging(names.root);
    const rotation = { count: rotate.count, byteSize: rotate.byte_size, periodMs: rotate.period ?? 0 };
    const files = new FileSet({
      staging,
      names,
      writer: new RowWriter({
        delimiter: settings.delimiter,
        escapeFormulas: settings.escape_formulas,
        formatTime: (time) => format?.format(time, zone) ?? inZone(time, zone).toString(),
      }),
      chooseHeader: columns.length > 0 ? listedHeader(columns, log) : headerFromRows,
      rotation: Object.values(rotation).some((limit) => limit > 0) ? rotation : undefined,
      gzip,
      inputLabel,
      log,
      lost: (reason) => context.incomplete(reason),
    });
    return rotatingOutput(files, staging, context);
  },
});

/** Writes and timed rotations take turns, so a file is never published while it is being written. */
function rotatingOutput(files: FileSet, staging: Staging, context: Context): Output {
  const { log, health } = context;
  const disk = new Patience(health);
  let turn: Promise<unknown> = Promise.resolve();
  /** Stays true after a write that failed. */
  let writing = false;
  let timer: NodeJS.Timeout | undefined;

  function takeTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = turn.then(() => disk.within(LOCAL, work));
    turn = result.catch(() => {});
    return result;
  }

  /** Never throws: the rows are safe in their staging files, and must not be written again. */
  async function publishDue(): Promise<void> {
    let soonest = 0;
    try {
      await files.publish();
      health.clear(files, 'Files are being finished again');
    } catch (error) {
      health.raise(files, {
        health: 'failing',
        ...kindOf(error),
        detail: `Cannot finish a file yet: ${describeError(error)}`,
      });
      soonest = RETRY_MS;
    }
    clearTimeout(timer);
    const wait = Math.min(Math.max(files.nextDue() - performance.now(), soonest), LONGEST_TIMER_MS);
    timer = setTimeout(() => void takeTurn(publishDue), wait).unref();
  }

  return {
    connect: () =>
      takeTurn(async () => {
        for (const name of await staging.open()) log.info(`Recovered ${name}, which an earlier run left unfinished`);
      }),
    write: (batches) =>
      takeTurn(async () => {
        writing = true;
        // While earlier files cannot be published, this makes an outage of it.
        await files.publish();
        const refused = await files.append(batches);
        writing = false;
        await publishDue();
        if (refused.size > 0) throw new PartialFailure(refused);
      }),
    close: () =>
      takeTurn(async () => {
        clearTimeout(timer);
        try {
          await files.publish(Infinity);
        } catch (error) {
          // After an outage there is another connection to come, which tries again.
          if (writing) throw error;
          context.incomplete(
            `some rows are still in staging files, which the next start finishes: ${describeError(error)}`,
          );
        }
        await staging.close();
      }),
  };
}
