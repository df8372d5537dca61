/** A set of whole numbers, as the sorted starts and ends of its runs. An end is just past its run. */
export type Ranges = number[];

/** How many of the bounds are at or below `number`. It is odd within a run. */
function boundsUpTo(ranges: Ranges, number: number): number {
  let low = 0;
  for (let high = ranges.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (ranges[middle]! <= number) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function includes(ranges: Ranges, number: number): boolean {
  return boundsUpTo(ranges, number) % 2 === 1;
}

export function include(ranges: Ranges, number: number): void {
  // Most numbers come in order.
  const at = ranges.at(-1) === number ? ranges.length : boundsUpTo(ranges, number);
  if (at % 2 === 1) return;
  const [joinsLeft, joinsRight] = [ranges[at - 1] === number, ranges[at] === number + 1];
  if (joinsLeft && joinsRight) ranges.splice(at - 1, 2);
  else if (joinsLeft) ranges[at - 1]!++;
  else if (joinsRight) ranges[at]!--;
  else ranges.splice(at, 0, number, number + 1);
}
