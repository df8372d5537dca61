/** What a row's metadata says about where it came from. */
import type { Metadata } from '../../../core/message/message.ts';
import { isArray, type Value } from '../../../core/message/value.ts';
import { toText } from '../../../languages/bloblang/values.ts';

export interface RowSource {
  readonly connector: string;
  readonly item: string;
  /** Tells one `sql_poll` query from another. Empty for other rows. */
  readonly query: string;
  readonly endsQuery: boolean;
  readonly columns: readonly string[];
  readonly times: readonly string[];
}

export function sourceOf(metadata: Metadata, inputLabel: string): RowSource {
  const text = (key: string): string => toText(metadata[key] ?? '');
  const [source, item] = [text('sql_poll_source'), text('sql_poll_item')];
  return {
    connector: source || inputLabel,
    item,
    query: item && [source, item, text('sql_poll_start'), text('sql_poll_end')].join('\0'),
    endsQuery: text('sql_poll_last') === 'true',
    columns: namesIn(metadata['sql_columns'] ?? metadata['header']),
    times: namesIn(metadata['sql_datetime_fields']),
  };
}

const NO_NAMES: readonly string[] = [];

function namesIn(value: Value | undefined): readonly string[] {
  return isArray(value) && value.every((name) => typeof name === 'string') ? value : NO_NAMES;
}
