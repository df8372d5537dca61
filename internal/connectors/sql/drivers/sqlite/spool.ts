import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { Fifo } from '../../../../core/base/fifo.ts';

const ITEMS_IN_MEMORY = 8;

/** A queue that overflows into a temporary file, which has no name and so cannot outlive the process. */
export class Spool<T extends object> {
  /** Each item, or else its length in the file. */
  private readonly items = new Fifo<T | number>();
  private file: number | undefined;
  private readTo = 0;

  get length(): number {
    return this.items.length;
  }

  push(item: T): void {
    if (this.items.length < ITEMS_IN_MEMORY) return this.items.push(item);
    if (this.file === undefined) {
      const path = join(tmpdir(), `tiffin-rows-${randomUUID()}`);
      this.file = openSync(path, 'wx+', 0o600);
      unlinkSync(path);
    }
    const bytes = serialize(item);
    writeFileSync(this.file, bytes);
    this.items.push(bytes.length);
  }

  shift(): T | undefined {
    const item = this.items.shift();
    if (typeof item !== 'number') return item;
    const bytes = Buffer.allocUnsafeSlow(item);
    this.readTo += readSync(this.file!, bytes, 0, item, this.readTo);
    return deserialize(bytes) as T;
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file);
    this.file = undefined;
  }
}
