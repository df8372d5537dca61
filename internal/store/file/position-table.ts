import { asBuffer } from '../../core/base/bytes.ts';
import { unseal } from '../envelope.ts';
import type { StoredPosition } from '../protocol.ts';
import type { Connection } from './connection.ts';

type PositionRow = Record<'source' | 'key' | 'record', Uint8Array>;

export class PositionTable {
  /** What an operator has set while the file is open, by source: a key, or undefined for all of them. */
  private readonly overridden = new Map<string, Set<string | undefined>>();

  constructor(private readonly connection: Connection) {}

  /** Takes a sealed record, or none to delete the key. */
  set(source: string, key: string, record: Uint8Array | undefined): void {
    const overridden = this.overridden.get(source);
    if (!overridden?.has(key) && !overridden?.has(undefined)) this.write(source, key, record);
  }

  /**
   * Sets or deletes a key or, given none, deletes all of the source's. A running source has its own idea of where it
   * is, so from now on it cannot change them, and it finds them as they are left here when it next starts.
   */
  override(source: string, key: string | undefined, record: Uint8Array | undefined): void {
    this.overridden.set(source, (this.overridden.get(source) ?? new Set<string | undefined>()).add(key));
    if (key !== undefined) this.write(source, key, record);
    else this.connection.all('DELETE FROM positions WHERE source = ?', [Buffer.from(source)]);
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

  sources(): string[] {
    return this.connection
      .all<PositionRow>('SELECT DISTINCT source FROM positions')
      .map(({ source }) => asBuffer(source).toString());
  }

  private write(source: string, key: string, record: Uint8Array | undefined): void {
    const names = [Buffer.from(source), Buffer.from(key)];
    if (record === undefined) this.connection.all('DELETE FROM positions WHERE source = ? AND key = ?', names);
    else this.connection.all('INSERT OR REPLACE INTO positions VALUES (?, ?, ?)', [...names, record]);
  }
}

function unsealed(record: Uint8Array): Uint8Array | undefined {
  try {
    return unseal(asBuffer(record));
  } catch {
    return undefined;
  }
}
