/** A row that is read again keeps its `row_id`: after a reset of its positions, and after a change to unlabelled `paths`. */
import type { Value } from '../../../core/message/value.ts';
import { matches } from './fingerprint.ts';
import { shortHash, type FilePosition, type SourcePosition } from './position.ts';
import type { Trail } from './trail.ts';

export type Positions = ReadonlyMap<string, Value>;

/** The positions that ids depend on, which a reset keeps aside. */
export function bearsOnIds(key: string): boolean {
  return key === 'source' || key.startsWith('file/');
}

/** Of the sources that no input has now, the one that had these patterns with some added or taken away. */
export function predecessorAmong(former: ReadonlyMap<string, Positions>, source: string): string | undefined {
  const patternsOf = (name: string): string[] => name.slice(name.indexOf(':') + 1).split(',');
  const isWithin = (inner: string, outer: string): boolean =>
    patternsOf(inner).every((pattern) => patternsOf(outer).includes(pattern));
  return [...former.keys()].find((name) => name !== source && (isWithin(name, source) || isWithin(source, name)));
}

export class Lineage {
  private readonly files: { readonly id: string; readonly position: FilePosition }[];

  constructor(private readonly former: readonly Positions[]) {
    this.files = former
      .flatMap((positions) => [...positions])
      .filter(([key]) => key.startsWith('file/'))
      .map(([key, position]) => ({ id: key.slice('file/'.length), position: position as FilePosition }));
  }

  get sourceId(): string | undefined {
    return this.former.map((positions) => positions.get('source') as SourcePosition | undefined).find(Boolean)?.id;
  }

  /** For an open file that has not been read yet: what its ids were made of, if it has been read before. */
  async of({ position, content }: Trail, isKeyed: boolean): Promise<Partial<FilePosition> | undefined> {
    let replaced: FilePosition | undefined;
    for (const { id, position: old } of this.files) {
      if (old.path !== position.path && old.inode !== position.inode) continue;
      if (isKeyed && !old.replaced) return { generation: old.generation ?? id, first_names: firstNamesOf(old) };
      if (old.generation === null) continue;
      if (await matches(old.crc, content, old.offset)) return { generation: old.generation };
      replaced = old;
    }
    // Other content may start with the same row, and must not get the same ids.
    return replaced && { generation: shortHash(`${replaced.generation} ${replaced.offset}`) };
  }
}

export function firstNamesOf({ first_names, layout }: FilePosition): readonly string[] | null {
  return first_names ?? (layout as { names?: readonly string[] | null } | null)?.names ?? null;
}
