import type { Catalog } from '../../component/define.ts';

export const outputs: Catalog<'output'> = {
  // One line for each component, in alphabetical order.
  broker: () => import('./broker.ts'),
  buffered: () => import('./buffered.ts'),
  cache: () => import('./cache.ts'),
  csv_file: () => import('./csv-file.ts'),
  drop: () => import('./drop.ts'),
  drop_on: () => import('./drop_on.ts'),
  fallback: () => import('./fallback.ts'),
  file: () => import('./file.ts'),
  http_client: () => import('./http-client.ts'),
  inproc: () => import('./inproc.ts'),
  reject: () => import('./reject.ts'),
  reject_errored: () => import('./reject_errored.ts'),
  resource: () => import('./resource.ts'),
  retry: () => import('./retry.ts'),
  socket: () => import('./socket.ts'),
  sql: () => import('./sql.ts'),
  sql_insert: () => import('./sql-insert.ts'),
  sql_raw: () => import('./sql-raw.ts'),
  stdout: () => import('./stdout.ts'),
  switch: () => import('./switch.ts'),
  sync_response: () => import('./sync-response.ts'),
  websocket: () => import('./websocket.ts'),
};
