import { watch, type FSWatcher } from 'node:fs';
import { join } from 'node:path';

/** More would use up the system's watches. The other folders are only polled. */
const MOST_WATCHED = 1024;

export interface FolderEvents {
  written(path: string): void;
  /** A file was made, renamed or deleted. */
  renamed(): void;
}

/** Events only cut the delay until the next poll, so a folder that cannot be watched is no error. */
export class FolderWatch {
  private readonly watchers = new Map<string, FSWatcher>();

  constructor(private readonly events: FolderEvents) {}

  /** Returns whether it began to watch a folder, in which something may have happened just before. */
  cover(folders: ReadonlySet<string>): boolean {
    for (const folder of this.watchers.keys()) if (!folders.has(folder)) this.drop(folder);
    const before = this.watchers.size;
    for (const folder of folders) if (!this.watchers.has(folder) && this.watchers.size < MOST_WATCHED) this.add(folder);
    return this.watchers.size > before;
  }

  private add(folder: string): void {
    try {
      const watcher = watch(folder, { persistent: false }, (kind, name) => {
        if (kind === 'change' && name !== null) this.events.written(join(folder, name));
        else this.events.renamed();
      });
      this.watchers.set(
        folder,
        watcher.on('error', () => this.drop(folder)),
      );
    } catch {
      // It is tried again after the next poll.
    }
  }

  private drop(folder: string): void {
    this.watchers.get(folder)?.close();
    this.watchers.delete(folder);
  }
}
