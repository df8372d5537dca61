/**
 * How a component says what is wrong with it. The status page, `/ready`, the metrics, the log and `tiffin buffer status`
 * all read this. Anyone on the network may see a trouble, so only its `detail` may hold a server's words or a row's.
 */

export interface Trouble {
  /** `failing` if rows cannot flow, and `degraded` if they do but something needs a person. */
  readonly health: 'degraded' | 'failing';
  /** From a fixed vocabulary, such as "connection refused", since it becomes a label of a metric. */
  readonly kind: string;
  /** The file, item or host concerned. By default, the component's own. */
  readonly subject?: string | undefined;
  /** What it means and what to do, in whole sentences. */
  readonly advice?: string | undefined;
  /** The next step, ready to paste. */
  readonly command?: string | undefined;
  /** The whole story, for the log and the file's owner. It is logged whenever it changes. */
  readonly detail?: string | undefined;
  /** In milliseconds since 1970. By default, when it was first raised. */
  readonly since?: number | undefined;
}

/** Something that has happened and cannot be undone. */
export type Loss = Omit<Trouble, 'health' | 'since'>;

/** One of the files or items that an input reads. */
export interface Feed {
  readonly name: string;
  /** In milliseconds since 1970; undefined if it has had no row. */
  readonly lastRowAt: number | undefined;
  /** What has not been sent yet, including an unfinished last line. */
  readonly lagBytes?: number;
  readonly lagSeconds?: number;
}

export interface Health {
  /** Lasts until `clear` is called with the same key. Raising it again brings it up to date. */
  raise(key: unknown, trouble: Trouble): void;
  /** `relief` is logged if the trouble was. */
  clear(key: unknown, relief?: string): void;
  /** Degrades health for a day, or until the config is reloaded. */
  lost(loss: Loss): void;
  /** For an input: how to list its feeds. */
  feeds(list: () => readonly Feed[]): void;
}

export type Verdict = 'healthy' | Trouble['health'];

/** A trouble, with where it is and what it means for the process as a whole. */
export interface Finding extends Trouble {
  readonly since: number;
  readonly stream?: string;
  /** The label or the type of the component; empty for a stream or the process itself. */
  readonly part: string;
  readonly label: string;
  readonly path: string;
}
