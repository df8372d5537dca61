import { asBuffer } from '../../base/bytes.ts';
import { unseal } from '../envelope.ts';
import type { StoredPosition } from '../protocol.ts';
import type { Connection } from './connection.ts';

type PositionRow = Record<'source' | 'key' | 'record', Uint8Array>;

export class PositionTable {
  constructor(private readonly connection: Connection) {}

  /** Takes a sealed record, or none to delete the key. */
  set(source: string, key: string, record: Uint8Array | undefined): void {
    const names = [Buffer.from(source), Buffer.from(key)];
    if (record === undefined) this.connection.all('DELETE FROM positions WHERE source = ? AND key = ?', names);
    else this.connection.all('INSERT OR REPLACE INTO positions VALUES (?, ?, ?)', [...names, record]);
  }

  /** One source's, or else everyone's. */
  list(source?: string): StoredPosition[] {
    const rows =
      source === undefined
        ? this.connection.all<PositionRow>('SELECT * FROM positions')
        : this.connection.all<PositionRow>('SELECT * FROM positions WHERE source = ?', [Buffer.from(source)]);
    return rows.map((row) => ({
      source: asBuffer(row.source).toString(),
      key: asBuffer(row.key).toString(),
      record: unsealed(row.record),
    }));
  }
}

function unsealed(record: Uint8Array): Uint8Array | undefined {
  try {
    return unseal(asBuffer(record));
  } catch {
    return undefined;
  }
}
