/** Copies what is readable in a damaged file into a new one. The damaged file is only read. */
import { closeSync, realpathSync } from 'node:fs';
import { describeError, ExpectedError } from '../../core/base/errors.ts';
import { unseal } from '../envelope.ts';
import { buildStore, replaceFile } from './build.ts';
import type { Bound } from './connection.ts';
import { isAtRest, refuseNewer } from './identify.ts';
import { lockFile } from './ownership.ts';
import { Pages, type Column, type FoundRow } from './pages.ts';
import type { Tables } from './tables.ts';

export interface Salvaged {
  messages: number;
  positions: number;
  deadLetters: number;
  /** Rows that were found and fail their checksum. They are among the new file's dead letters. */
  damagedRows: number;
  /** How many messages the file's own totals say are missing. Undefined if those are lost too. */
  missingMessages: number | undefined;
}

/** A row is known by the types of its columns: null, integer, text and blob. */
const TOTALS = /^tiiiii[tn][in]$/;
const QUEUE = /^niib$/;
const POSITION = /^bbb$/;
const LETTER = /^ntttiii[in][tn]ib$/;

export async function salvage(from: string, to: string): Promise<Salvaged> {
  const lock = await lockFile(from);
  const pages = new Pages(lock, isAtRest(lock) ? undefined : `${realpathSync(from)}-wal`);
  let salvaged!: Salvaged;
  try {
    refuseNewer(lock, from);
    closeSync(
      await replaceFile(to, (draft) => buildStore(draft, (tables) => (salvaged = copyRows(pages, tables, from)))),
    );
    return salvaged;
  } finally {
    pages.close();
    closeSync(lock);
  }
}

function copyRows(pages: Pages, tables: Tables, from: string): Salvaged {
  const { connection, totals } = tables;
  const insert = (table: string, values: readonly Bound[]): void => {
    connection.all(`INSERT OR IGNORE INTO ${table} VALUES (${values.map(() => '?').join()})`, [...values]);
  };
  const damaged = new Map<number, string>();
  let intactRows = 0;
  let stated: { nextId: number; messages: number } | undefined;

  for (const { id, columns } of pages.rows()) {
    const types = columns.map(typeOf).join('');
    const damage = damageOf(columns);
    if (id === undefined) {
      if (POSITION.test(types) && damage === undefined) insert('positions', columns);
    } else if (TOTALS.test(types)) stated = { nextId: columns[1] as number, messages: columns[2] as number };
    else if (LETTER.test(types)) insert('dead_letters', [id, ...columns.slice(1)]);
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
  if (stated === undefined && intactRows + found.deadLetters + positions === 0) {
    throw new ExpectedError(`Nothing of Tiffin's can be read in ${from}.`);
  }
  Object.assign(totals, found, { nextId: Math.max(found.nextId, stated?.nextId ?? 0) });
  for (const [id, reason] of damaged) tables.setAside(id, { stage: 'buffer', component: 'salvage', reason });

  const { messages, deadLetters } = totals;
  const missingMessages = stated && Math.max(0, stated.messages - messages);
  return { messages, positions, deadLetters, damagedRows: damaged.size, missingMessages };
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
