/** Past these a mapping fails its message, rather than take the process down. */

/** Brackets, branches and chained operations inside one another, in the text of a mapping. */
export const MAX_NESTING = 500;
/** Named maps applied inside one another. */
export const MAX_RECURSION = 5000;
/** Items in an array from `range`. */
export const MAX_RANGE = 10_000_000;
