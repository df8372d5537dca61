/** What a source knows of its columns, and a row's values cannot say once they have been JSON. */

/** A `timestamp` is an instant, and a `local time` a date and a time with no zone. */
export type ColumnType =
  | 'text'
  | 'integer'
  | 'float'
  | 'decimal'
  | 'boolean'
  | 'timestamp'
  | 'local time'
  | 'date'
  | 'time of day'
  | 'bytes'
  | 'json';

/** In the source's order. The type is null where the source does not say. Buffers store it, so no name may change. */
export type Columns = readonly (readonly [name: string, type: ColumnType | null])[];
