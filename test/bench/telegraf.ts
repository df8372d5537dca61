export type Types = Record<string, 'integer' | 'number' | 'timestamp'>;

const TYPES = { integer: 'int', number: 'float', timestamp: 'string', text: 'string' };
const MEMORY_BUFFER = 'metric_buffer_limit = 2000000';

/** The start of a Telegraf config that follows a CSV file. */
export const telegrafTail = (path: string, names: string[], columns: Types, buffer = MEMORY_BUFFER) => `
  [agent]
  metric_batch_size = 5000
  flush_interval = "100ms"
  omit_hostname = true
  quiet = true
  ${buffer}
  [[inputs.tail]]
  files = ${JSON.stringify([path])}
  initial_read_offset = "beginning"
  max_undelivered_lines = 20000
  path_tag = ""
  data_format = "csv"
  csv_header_row_count = 1
  csv_column_types = ${JSON.stringify(names.map((name) => TYPES[columns[name] ?? 'text']))}
  csv_timestamp_column = "${names.find((name) => columns[name] === 'timestamp') ?? ''}"
  csv_timestamp_format = "2006-01-02T15:04:05Z07:00"`;
