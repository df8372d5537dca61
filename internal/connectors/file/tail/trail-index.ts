import type { Trail } from './trail.ts';

/** Finds trails by something that several may share, without a pass over all of them for each new file. */
export class TrailIndex {
  private readonly groups = new Map<string | null, Set<Trail>>();
  private readonly keys = new Map<Trail, string | null>();

  constructor(private readonly keyOf: (trail: Trail) => string | null) {}

  find(key: string): Trail[] {
    return [...(this.groups.get(key) ?? [])];
  }

  /** Call it again whenever the key may have changed. */
  put(trail: Trail): void {
    const key = this.keyOf(trail);
    if (this.keys.get(trail) === key) return;
    this.delete(trail);
    this.keys.set(trail, key);
    this.groups.set(key, (this.groups.get(key) ?? new Set<Trail>()).add(trail));
  }

  delete(trail: Trail): void {
    const key = this.keys.get(trail);
    if (key === undefined) return;
    this.keys.delete(trail);
    const group = this.groups.get(key)!;
    group.delete(trail);
    if (group.size === 0) this.groups.delete(key);
  }
}
