import type { Catalog } from '../../component/define.ts';

export const scanners: Catalog<'scanner'> = {
  chunker: () => import('./chunker.ts'),
  csv: () => import('./csv.ts'),
  decompress: () => import('./decompress.ts'),
  json_documents: () => import('./json-documents.ts'),
  lines: () => import('./lines.ts'),
  re_match: () => import('./re-match.ts'),
  skip_bom: () => import('./skip-bom.ts'),
  switch: () => import('./switch.ts'),
  tar: () => import('./tar.ts'),
  to_the_end: () => import('./to-the-end.ts'),
};
