/** What passes between a connection and its worker. Each request gets one reply, in order. */
import type { Access } from '../../driver.ts';
import type { Address } from './dsn.ts';

export const SYNTAX = { quoted: /'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|\/\*.*?\*\// };

/** A `number` is an integer if it is a safe one. `[number]` is a float that would pass for an integer. */
export type Stored = null | string | number | [number] | bigint | Uint8Array;

/** A statement, to be run `times` times, each with the next share of `args`. */
export interface Run {
  readonly sql: string;
  times: number;
  readonly width: number;
  readonly args: Stored[];
}

export type Request =
  | { readonly type: 'start' }
  | { readonly type: 'open'; readonly address: Address; readonly access: Access }
  | { readonly type: 'query'; readonly sql: string; readonly args: readonly Stored[] }
  | { readonly type: 'next' }
  | { readonly type: 'transact'; readonly runs: readonly Run[]; readonly isRehearsal: boolean }
  | { readonly type: 'close' };

export interface StoredPage {
  /** With the first page. */
  readonly columns?: readonly { readonly name: string; readonly type: string | null }[] | undefined;
  readonly cells: Stored[];
  readonly isLast: boolean;
}

export interface Failure {
  readonly message: string;
  /** SQLite's extended result code, if it gave one. */
  readonly code: number | undefined;
}

export interface Reply {
  readonly page?: StoredPage | undefined;
  readonly failure?: Failure;
}
