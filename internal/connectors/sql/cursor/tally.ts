/**
 * A kilobyte that stands in for the hashes of any number of rows: an invertible Bloom filter. Each hash is added to three
 * sums. Set against the rows that are there now, it picks out about 200 new ones exactly, and beyond that errs towards
 * calling a row new. Tallies are stored, so the arithmetic may not change.
 */
export type Tally = Int32Array;

const GROUPS = [0, 1, 2];
const SUMS_PER_GROUP = 89;

export function tallyOf(parts: readonly ArrayLike<number>[]): Tally {
  const tally = new Int32Array(GROUPS.length * SUMS_PER_GROUP);
  for (const hashes of parts) for (let at = 0; at < hashes.length; at++) add(tally, hashes[at]!, 1);
  return tally;
}

export function joinTallies(left: Tally, right: Tally): Tally {
  return left.map((sum, at) => sum + right[at]!);
}

/** Those of these hashes that surely went into the tally. */
export function talliedAmong(tally: Tally, hashes: readonly number[]): number[] {
  const surplus = tallyOf([hashes]).map((sum, at) => sum - tally[at]!);
  const tallied: number[] = [];
  for (let doubtful = hashes, before = Infinity; doubtful.length < before;) {
    before = doubtful.length;
    doubtful = doubtful.filter((hash) => {
      const sums = GROUPS.map((group) => surplus[placeOf(hash, group)]);
      if (sums.includes(0)) tallied.push(hash);
      // It alone explains one sum, so it is new. Taking it out may leave another alone.
      else if (sums.includes(hash | 0)) add(surplus, hash, -1);
      else return true;
      return false;
    });
  }
  return tallied;
}

function add(tally: Tally, hash: number, sign: 1 | -1): void {
  for (const group of GROUPS) tally[placeOf(hash, group)]! += sign * (hash | 0);
}

/** The sums take a hash's low 32 bits, and its high ones choose the places. */
function placeOf(hash: number, group: number): number {
  const high = (hash / 2 ** 32) | 0;
  const divisor = group === 0 ? 1 : group === 1 ? SUMS_PER_GROUP : SUMS_PER_GROUP * SUMS_PER_GROUP;
  return group * SUMS_PER_GROUP + (((high / divisor) | 0) % SUMS_PER_GROUP);
}
