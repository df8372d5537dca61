/** The path of each row's file: `@ConnectorName`, `@ItemName` and `@CurrentDate`, on top of interpolation. */
import { randomBytes } from 'node:crypto';
import { basename, dirname, resolve } from 'node:path';
import { Refusal } from '../../../core/base/errors.ts';
import type { Interpolation } from '../../../core/component/expressions.ts';
import { pathFor } from '../../../core/component/path-template.ts';
import type { Batch } from '../../../core/message/message.ts';
import { Timestamp } from '../../../core/time/timestamp.ts';
import { tokenFormat } from '../../../core/time/token-format.ts';
import type { RowSource } from './source.ts';
import { HIDDEN_PREFIX } from './visible-names.ts';

const VARIABLE = /@(?:ConnectorName|ItemName|CurrentDate)/g;
const HOLE = '\0';
const VARIABLE_OR_HOLE = new RegExp(`${VARIABLE.source}|${HOLE}`, 'g');
const DATE_FORMAT = 'yyyy_MM_dd_HH_mm_ss_SSS';
/** Leaves room within the usual 255 bytes for `.gz`, and for a number if the name is taken. */
const LONGEST_NAME = 240;

export class FileNames {
  /** Every file is in this folder or below it. */
  readonly root: string;
  private readonly prefix: string;
  private readonly dateFormat = tokenFormat(DATE_FORMAT);
  /** Stands for the date until a file is begun. It is as long as one, and random, so that no message holds it. */
  private readonly dateMark = randomBytes(16).toString('hex').slice(0, DATE_FORMAT.length);
  private lastDate = 0;
  private last: { text: string; pattern: string } | undefined;
  private lastSource: RowSource | undefined;

  constructor(
    private readonly template: Interpolation,
    private readonly gzip: boolean,
  ) {
    this.prefix = (template.fixed ?? template.prefix).split(VARIABLE)[0]!;
    this.root = resolve(dirname(`${this.prefix}name`));
  }

  /** The path of this row's file, but for its date. Rows with one pattern may share a file. Throws a `Refusal`. */
  patternOf(batch: Batch, index: number, source: RowSource): string {
    const { template, prefix, last } = this;
    if (last && template.fixed !== undefined && source === this.lastSource) return last.pattern;
    const text = this.fill(batch, index, source);
    const pattern =
      text === last?.text
        ? last.pattern
        : this.finish(pathFor({ ...template, fixed: undefined, prefix, text: () => text }, batch, index));
    this.last = { text, pattern };
    this.lastSource = source;
    return pattern;
  }

  /** No two files get the same date, so their names sort in the order that they were begun. */
  pathOf(pattern: string): string {
    this.lastDate = Math.max(Date.now(), this.lastDate + 1);
    return pattern.replaceAll(this.dateMark, this.dateFormat.format(Timestamp.fromMillis(this.lastDate)));
  }

  /** Variables count only in the config's own text, never in what a query gives. */
  private fill(batch: Batch, index: number, { connector, item }: RowSource): string {
    const values: string[] = [];
    const written = this.template.fixed ?? this.template.text(batch, index, (value) => (values.push(value), HOLE));
    let next = 0;
    return written.replace(VARIABLE_OR_HOLE, (found) => {
      if (found === HOLE) return values[next++] ?? HOLE;
      if (found === '@CurrentDate') return this.dateMark;
      return (found === '@ItemName' ? item : connector).replace(/[/\\]/g, '_');
    });
  }

  private finish(path: string): string {
    const name = basename(path);
    if (name.startsWith(HIDDEN_PREFIX))
      throw new Refusal(`names that start with ${HIDDEN_PREFIX} are for staging files`);
    if (name === '.' || name === '..') throw new Refusal(`the path ${path} is not the name of a file`);
    if (Buffer.byteLength(name) > LONGEST_NAME)
      throw new Refusal(`the file's name is longer than ${LONGEST_NAME} bytes`);
    return resolve(this.gzip && !name.endsWith('.gz') ? `${path}.gz` : path);
  }
}
