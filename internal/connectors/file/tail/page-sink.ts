/** Makes the records of one read into the messages and dead letters of a page. */
import type { DeadLetter } from '../../../core/component/transaction.ts';
import { Identity, type Origin } from '../../../core/message/identity.ts';
import { jsonText } from '../../../core/message/json-write.ts';
import type { Message, SourceText } from '../../../core/message/message.ts';
import type { Value } from '../../../core/message/value.ts';
import { badRow, type Cursor, type RecordSink } from '../../../formats/csv/records.ts';
import { payloadOf, type Page } from '../../../formats/scan/cutting.ts';
import { shortHash } from './position.ts';
import { recordName } from './sent-records.ts';
import type { Format, RecordReader } from './settings.ts';
import type { Trail } from './trail.ts';

export interface PageSource {
  readonly format: Format;
  readonly sourceId: string;
  readonly component: string;
  readonly trail: Trail;
  readonly reader: RecordReader;
  /** The reader's. One that is not the trail's goes over a record again, and its rows get ids of their own. */
  readonly cursor: Cursor;
}

/** Told of each row, also one that is not sent, and of each record with NULs. */
interface Watcher {
  row(): void;
  readonly hole: (end: number) => void;
}

export function pageSink(source: PageSource, page: Page, watcher?: Watcher): RecordSink<Value> {
  const { format, sourceId, component, trail, reader, cursor } = source;
  const { position, sent } = trail;
  const { path } = position;
  let origin: Origin | undefined;
  const isNews = (name: string): boolean => sent.meet(name) && cursor.offset >= position.skip_until;

  function keyedMessage(row: Value): Message | undefined {
    const name = recordName(jsonText(reader.keyOf!(row)), jsonText(reader.contentOf!(row, position.first_names)));
    // A record that changes back has its old id again, so that is no name to drop repeats by.
    return isNews(name)
      ? format.message(
          row,
          path,
          cursor,
          Identity.at({ columns: reader.columns?.() }),
          undefined,
          `${sourceId}-${position.generation ?? trail.id}-${name}`,
        )
      : undefined;
  }

  function message(row: Value, text: SourceText | undefined): Message {
    // The first row tells this content from any that the inode had during a run which stored nothing.
    position.generation ??= shortHash(trail.id + jsonText(row));
    const columns = reader.columns?.();
    if (origin === undefined || origin.columns !== columns)
      origin = {
        name: `${sourceId}-${cursor === trail.cursor ? position.generation : shortHash(position.generation)}-`,
        columns,
      };
    return format.message(row, path, cursor, Identity.at(origin, cursor.offset), text);
  }

  function deadLetter(text: string | Uint8Array, reason: string): DeadLetter {
    const { line, offset } = cursor;
    const payload = typeof text === 'string' ? text : payloadOf(Buffer.from(text));
    const generation = position.generation ?? shortHash(trail.id + String(payload));
    const place = {
      path,
      ...(Number.isNaN(line) ? {} : { line }),
      offset,
      row_id: `${sourceId}-${generation}-${offset}`,
    };
    return badRow(payload, reason, { ...place, ...reader.forReplay?.() }, component);
  }

  return {
    hole: watcher?.hole,
    row(row, text) {
      watcher?.row();
      const made = format.keyed ? keyedMessage(row) : message(row, text);
      if (made !== undefined) page.messages.push(made);
    },
    bad(text, reason) {
      if (!format.keyed || isNews(recordName(String(text), ''))) page.badRows.push(deadLetter(text, reason));
    },
  };
}
