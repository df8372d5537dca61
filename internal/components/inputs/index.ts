import type { Catalog } from '../../component/define.ts';

export const inputs: Catalog<'input'> = {
  // One line for each component, in alphabetical order.
  batched: () => import('./batched.ts'),
  broker: () => import('./broker.ts'),
  csv: () => import('./csv.ts'),
  csv_tail: () => import('./csv-tail.ts'),
  file: () => import('./file.ts'),
  file_tail: () => import('./file-tail.ts'),
  generate: () => import('./generate.ts'),
  http_client: () => import('./http-client.ts'),
  http_server: () => import('./http-server.ts'),
  inproc: () => import('./inproc.ts'),
  read_until: () => import('./read_until.ts'),
  resource: () => import('./resource.ts'),
  sequence: () => import('./sequence.ts'),
  socket: () => import('./socket.ts'),
  socket_server: () => import('./socket-server.ts'),
  sql_raw: () => import('./sql-raw.ts'),
  sql_select: () => import('./sql-select.ts'),
  stdin: () => import('./stdin.ts'),
};
