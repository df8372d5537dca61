/**
 * What a follower stores. Released versions read these, so a field may be added but never changed (see docs/csv.md).
 *
 * | Key                   | Value            |
 * | --------------------- | ---------------- |
 * | `source`              | `SourcePosition` |
 * | `file/ID`             | `FilePosition`   |
 * | `record/ID/KEY.HASH`  | `true`, for each record that was sent from a file followed by `key` |
 */
import { hash } from 'node:crypto';
import type { Value } from '../../../core/message/value.ts';
import type { Cursor } from '../../../formats/csv/records.ts';
import type { Fingerprint } from './fingerprint.ts';

export const POSITION_VERSION = 1;

export type SourcePosition = {
  readonly version: number;
  /** Random, so that row ids differ between machines. */
  readonly id: string;
};

export type Archive = {
  /** The name that it was found under. */
  readonly path: string;
  /** Its size on disk. */
  readonly packed: number;
  /** Of what it holds. */
  readonly size: number;
  readonly crc: Fingerprint;
};

/** A record that was passed with a run of NULs in it, at `nuls`. */
export type Hole = {
  readonly from: number;
  readonly to: number;
  readonly nuls: number;
  readonly line: number | null;
  readonly layout: Value;
};

export type FilePosition = {
  /** The last name under which the patterns matched it. */
  path: string;
  /** Its name before that, if it was renamed. */
  former_path: string | null;
  /** `DEVICE:INODE`; null once that inode holds other content. */
  inode: string | null;
  /** When the inode was made, in milliseconds since 1970, or 0 if the file system does not say. */
  born: number;
  /** As they were when it was last read. */
  size: number;
  modified: number;
  /** Its size when reading last reached its end, and the bytes of the unfinished record that was there. */
  read_to: number;
  held: number;
  /** For a gzip file. The sizes and offsets here are then those of what it holds. */
  gzip: Archive | null;

  offset: number;
  line: number | null;
  after: Cursor['after'];
  /** Of the bytes before `offset`. */
  crc: Fingerprint;
  /** Of its first bytes, as few as are known to hold a row. It tells a copy that is shorter than what was read. */
  opening: { readonly length: number; readonly crc: number } | null;
  /** Those that have not been filled in. */
  holes: readonly Hole[];
  /** Records that end at or before this offset are not sent. */
  skip_until: number;
  /** The middle part of its row ids; null until it has had a row. */
  generation: string | null;
  /** Under a key: the names of its first header. A later column counts only where it is not empty. */
  first_names: readonly string[] | null;

  /** What the format found out from the file's start, and the settings under which it did. */
  layout: Value;
  settings: string;
  /** The layout of the file that it replaced, until it has one of its own. */
  former_layout: Value;

  /** The id of the file that had its name, until it is known whether this is that file saved anew. */
  replaces: string | null;
  /** Whether another file has taken its name. */
  replaced: boolean;
  /** What is known to have become of it: it lives on where the patterns do not match, or other content took its place. */
  fate: 'moved' | 'overwritten' | null;
  /** When following it ended, in milliseconds since 1970. */
  gone_since: number | null;
};

/** 64 bits, in lower case so that no collation can confuse two. */
export function shortHash(text: string): string {
  return hash('sha256', text).slice(0, 16);
}
