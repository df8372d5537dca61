const MEMORY_BUFFER = 'metric_buffer_limit = 2000000';

/** The start of a Telegraf config that follows a CSV file. More of the input's fields may follow it. */
export const telegrafTail = (path: string, types: string[], buffer = MEMORY_BUFFER) => `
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
  csv_column_types = ${JSON.stringify(types)}`;
