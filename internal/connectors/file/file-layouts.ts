/** Finds, in its file, the header that a dead letter's line stands under. */
import { open } from 'node:fs/promises';
import type { Message } from '../../core/message/message.ts';
import type { Dialect } from '../../formats/csv/dialect.ts';
import type { Layout } from '../../formats/csv/layout.ts';
import { startOfFile, type Cursor } from '../../formats/csv/records.ts';
import { TableReader } from '../../formats/csv/table-reader.ts';
import { MIB } from '../../core/base/units.ts';
import { contentOf, type Content } from './tail/content.ts';

interface Pass {
  readonly file: string;
  readonly reader: TableReader;
  /** Each table so far, with where it starts. */
  readonly tables: (Cursor & { readonly layout: Layout })[];
}

/** Letters come in the order of their lines, so all those of one file cost one pass over it. */
export function fileLayouts(dialect: Dialect): (letter: Message) => Promise<Layout | undefined> {
  let pass: Pass | undefined;

  function begin(file: string): Pass {
    const tables: Pass['tables'] = [];
    const cursor = startOfFile();
    return {
      file,
      tables,
      reader: new TableReader(dialect, cursor, { onTable: ({ layout }) => tables.push({ ...cursor, layout }) }),
    };
  }

  async function find(letter: Message): Promise<Layout | undefined> {
    const { path, offset, line, mod_time_unix: modified, corrected } = letter.metadata;
    const isPast = (cursor: Cursor): boolean =>
      offset === undefined ? cursor.line > Number(line) : cursor.offset > Number(offset);
    const handle = await open(path as string);
    try {
      const [{ ino, birthtimeMs, mtimeMs }, content] = [await handle.stat(), await contentOf(handle)];
      const isSame =
        offset === undefined
          ? Math.floor(mtimeMs / 1000) === modified
          : corrected || (await holds(content, Number(offset), letter));
      if (!isSame) return undefined;
      const file = JSON.stringify([path, ino, birthtimeMs]);
      if (pass?.file !== file) pass = begin(file);
      const { reader, tables } = pass;
      for (let length = MIB, final = false; !final && !isPast(reader.cursor);) {
        const from = reader.cursor.offset;
        const bytes = await content.read(from, from + length);
        final = bytes.length < length;
        reader.read(bytes, { final }, { row() {}, bad() {} });
        length = reader.cursor.offset === from ? length * 2 : MIB;
      }
      return tables.findLast((start) => !isPast(start))?.layout;
    } finally {
      await handle.close();
    }
  }

  async function holds(content: Content, offset: number, { text }: Message): Promise<boolean> {
    const bytes = await content.read(offset, offset + 4 * text.length);
    return new TextDecoder(dialect.encoding.name).decode(bytes).startsWith(text);
  }

  return (letter) => find(letter).catch(() => (pass = undefined));
}
