/** Copies what is readable in a damaged file into a new one. The damaged file is only read. */
import { closeSync, realpathSync } from 'node:fs';
import { describeError, FatalError } from '../../core/base/errors.ts';
import { counted } from '../../core/base/wording.ts';
import { unseal } from '../envelope.ts';
import type { Totals } from '../protocol.ts';
import { buildStore, replaceFile } from './build.ts';
import type { Bound } from './connection.ts';
import { hasOurHeader, isAtRest, refuseNewer } from './identify.ts';
import { lockFile } from './ownership.ts';
import { Pages, type Column, type FoundRow } from './pages.ts';
import { POSITIONS_ROOT } from './schema.ts';
import type { Tables } from './tables.ts';

export interface Salvaged {
  messages: number;
  positions: number;
  deadLetters: number;
  /** Rows that were found and fail their checksum. They are among the new file's dead letters. */
  damagedRows: number;
  /** How many messages the file's own totals say are missing. Undefined if those are lost too. */
  missingMessages: number | undefined;
  missingLetters: number | undefined;
  lacksPositions: boolean;
}

type Stated = Pick<Totals, 'nextId' | 'messages' | 'deadLetters'>;

/** A row is known by the types of its columns: null, integer, text and blob. */
const TOTALS = /^tiiiii[tn][in]$/;
const QUEUE = /^niib$/;
const POSITION = /^bbb$/;
const LETTER = /^ntttiii[in][tn]ib$/;

export async function salvage(from: string, to: string): Promise<Salvaged> {
  const lock = await lockFile(from);
  let salvaged!: Salvaged;
  try {
    refuseNewer(lock, from);
    closeSync(
      await replaceFile(to, (draft) => buildStore(draft, (tables) => (salvaged = copyReadable(lock, from, tables)))),
    );
    return salvaged;
  } finally {
    closeSync(lock);
  }
}

/** `known` takes the place of the file's own totals. */
export function copyReadable(lock: number, from: string, tables: Tables, known?: Stated): Salvaged {
  const pages = new Pages(lock, isAtRest(lock) ? undefined : `${realpathSync(from)}-wal`);
  try {
    const { hasAny, ...salvaged } = copyRows(pages, tables, known);
    if (hasAny || hasOurHeader(lock)) return salvaged;
    throw new FatalError(`Nothing of Tiffin's can be read in ${from}, which was left untouched.`);
  } finally {
    pages.close();
  }
}

/** A sentence for each kind of thing that is missing. */
export function describeLosses({ missingMessages, missingLetters, lacksPositions }: Salvaged): string[] {
  const lost = missingMessages === undefined ? 'Some messages may be' : `Of its messages, ${missingMessages} are`;
  return [
    missingMessages !== 0 &&
      `${lost} lost. A source that still has them reads them again after \`tiffin buffer positions reset\`.`,
    Boolean(missingLetters) && `It has lost ${counted(missingLetters!, 'dead letter')}.`,
    lacksPositions &&
      'Positions are lost. A source without its own starts as on its first run, and may repeat or skip rows.',
  ].filter((sentence) => sentence !== false);
}

function copyRows(pages: Pages, tables: Tables, known: Stated | undefined): Salvaged & { hasAny: boolean } {
  const { connection, totals } = tables;
  const insert = (table: string, values: readonly Bound[]): void => {
    connection.all(`INSERT OR IGNORE INTO ${table} VALUES (${values.map(() => '?').join()})`, [...values]);
  };
  const damaged = new Map<number, string>();
  let intactRows = 0;
  let stated = known;
  let lacksPositions = !pages.isWholeIndex(POSITIONS_ROOT);

  for (const { id, columns } of pages.rows()) {
    const types = columns.map(typeOf).join('');
    const damage = damageOf(columns);
    if (id === undefined) {
      if (!POSITION.test(types)) continue;
      if (damage === undefined) insert('positions', columns);
      else lacksPositions = true;
    } else if (TOTALS.test(types)) {
      stated ??= { nextId: columns[1] as number, messages: columns[2] as number, deadLetters: columns[4] as number };
    } else if (LETTER.test(types)) insert('dead_letters', [id, ...columns.slice(1)]);
    else if (QUEUE.test(types)) {
      insert('queue', [id, ...columns.slice(1)]);
      if (damage === undefined) intactRows++;
      else damaged.set(id, damage);
    }
  }

  const [counts] = connection.all<typeof totals & { positions: number }>(`
    SELECT * FROM
      (SELECT coalesce(max(id), 0) + 1 AS nextId, total(messages) AS messages, total(length(record)) AS bytes FROM queue),
      (SELECT count(*) AS deadLetters, total(length(record)) AS deadBytes FROM dead_letters),
      (SELECT count(*) AS positions FROM positions)`);
  const { positions, ...found } = counts!;
  const hasAny = stated !== undefined || intactRows + found.deadLetters + positions > 0;
  Object.assign(totals, found, { nextId: Math.max(found.nextId, stated?.nextId ?? 0) });
  for (const [id, reason] of damaged) tables.setAside(id, { stage: 'buffer', component: 'salvage', reason });

  const { messages, deadLetters } = totals;
  const missingMessages = stated && Math.max(0, stated.messages - messages);
  const missingLetters = stated && Math.max(0, stated.deadLetters - found.deadLetters);
  const losses = { damagedRows: damaged.size, missingMessages, missingLetters, lacksPositions };
  return { messages, positions, deadLetters, ...losses, hasAny };
}

function typeOf(column: Column): string {
  if (column === null) return 'n';
  if (typeof column === 'number') return 'i';
  return typeof column === 'string' ? 't' : 'b';
}

/** Every table but the totals ends with a record. */
function damageOf(columns: FoundRow['columns']): string | undefined {
  const record = columns.at(-1);
  try {
    if (Buffer.isBuffer(record)) unseal(record);
    return undefined;
  } catch (error) {
    return describeError(error);
  }
}
