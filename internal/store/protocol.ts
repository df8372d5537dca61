/** What passes between the main thread and the store's thread. */
import type { MessagePort } from 'node:worker_threads';
import type { DeadLetter } from '../core/component/transaction.ts';

export interface StoreSettings {
  readonly path: string;
  readonly sync: 'full' | 'normal';
  /** In bytes; 0 for no limit. */
  readonly maxSize: number;
  /** In bytes; undefined for one that suits the size of the disk. */
  readonly minFreeSpace: number | undefined;
  readonly whenFull: 'block' | 'drop_oldest';
  /** For an operator's command: only an existing file of Tiffin's is opened, and no space is set aside. */
  readonly inspecting?: boolean;
}

export function defaultSettings(path: string): StoreSettings {
  return { path, sync: 'full', maxSize: 0, minFreeSpace: undefined, whenFull: 'block' };
}

/** Where a record is in `Write.bytes`. */
export type Span = readonly [start: number, end: number];

/** Changes that commit together. */
export interface Write {
  /** Unsealed records. The buffer is handed over, not copied. */
  readonly bytes: Uint8Array<ArrayBuffer>;
  /** One that `replaces` a page takes its id. */
  readonly pages: readonly { messages: number; record: Span; replaces: number | undefined }[];
  readonly positions: readonly { source: string; key: string; record: Span | undefined }[];
  readonly letters: readonly (LetterCause & { messages: number; record: Span; pageId: number | null })[];
}

export type LetterCause = Omit<DeadLetter, 'batch' | 'entrance'>;

/** The ids from `first` to `last`, inclusive. */
export type IdRange = readonly [first: number, last: number];

/** Pages read from the queue. */
export interface ReadPages {
  /** Their unsealed records, one after another. */
  readonly bytes: Uint8Array<ArrayBuffer>;
  readonly pages: readonly { id: number; storedAt: number; record: Span }[];
  readonly damaged: readonly { id: number; reason: string }[];
  /** They account for every page below this id. */
  readonly next: number;
}

export interface StoredPosition {
  readonly source: string;
  readonly key: string;
  /** Unsealed; undefined if it is damaged. */
  readonly record: Uint8Array | undefined;
}

export interface StoredLetter extends LetterCause {
  readonly id: number;
  readonly attempts: number;
  readonly firstFailedAt: number;
  readonly lastFailedAt: number;
  /** For what left the queue as it was stored, the id of its page. */
  readonly rowId: number | null;
  /** While a replay is due: the output that it goes to, or empty for where it came from. */
  readonly replayTo: string | null;
  readonly messages: number;
  /** Unsealed or, if `damage` says why it cannot be, as it is stored. */
  readonly record: Uint8Array;
  readonly damage: string | undefined;
}

export interface LetterFilter {
  readonly ids?: readonly number[] | undefined;
  readonly stages?: readonly string[] | undefined;
  readonly component?: string | undefined;
  readonly replayDue?: boolean | undefined;
}

export interface Totals {
  /** Random, and different in a backup. */
  fileId: string;
  /** No page has ever had this id or a higher one. */
  nextId: number;
  messages: number;
  bytes: number;
  deadLetters: number;
  deadBytes: number;
  /** How many messages have been set aside, or have failed again, since the file was opened. */
  setAside: number;
}

export type FullReason = 'max_size' | 'dead_letters' | 'disk';

export interface StoreState extends Readonly<Totals> {
  /** `nextId` when the queue is empty. */
  readonly oldestId: number;
  readonly oldestAt: number | undefined;
  /** When the first dead letter was made, and who made the last. */
  readonly letters: { readonly since: number; readonly component: string } | undefined;
  readonly fileBytes: number;
  /** The part of the file that counts toward `max_size`. */
  readonly usedBytes: number;
  readonly freeBytes: number;
  readonly floorBytes: number;
  /** About the most that one commit should carry on this disk. */
  readonly commitBytes: number;
  /** Why new input must wait, if it must. */
  readonly full: FullReason | undefined;
  /** Why the last commit failed, if it did. */
  readonly writeError: string | undefined;
  /** These three count from the opening of the file. */
  readonly commits: number;
  readonly failedCommits: number;
  readonly dropped: number;
}

/** A line for the log. A `loss` also means that the run cannot end in success. */
export interface Note {
  readonly text: string;
  readonly level: 'info' | 'warn' | 'loss';
}

export type Request = readonly [id: number, name: string, args: unknown[]];

export type Report =
  | { readonly kind: 'result'; readonly id: number; readonly result: unknown }
  | { readonly kind: 'error'; readonly id: number; readonly error: string }
  | { readonly kind: 'state'; readonly state: StoreState }
  | { readonly kind: 'note'; readonly note: Note }
  /** The file cannot be used. The thread has let go of it, and answers nothing more. */
  | { readonly kind: 'fatal'; readonly error: string };

/** Asks a thread to open a file, and to answer requests for it on `port`. */
export interface Opening {
  readonly settings: StoreSettings;
  readonly port: MessagePort;
}
