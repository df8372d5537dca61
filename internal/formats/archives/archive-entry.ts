import { Refusal } from '../../core/base/errors.ts';

/** A file in a tar or zip archive. */
export interface ArchiveEntry {
  readonly name: string;
  readonly bytes: Uint8Array;
}

export function entryTooLarge(limit: number): Refusal {
  return new Refusal(`an entry of the archive is larger than the limit of ${limit} bytes`);
}
