import type { Finding } from '../../core/component/health.ts';

/** One line, such as `plant/cloud: connection refused (db:5432)`. */
export function headline({ stream, part, subject, kind }: Omit<Finding, 'detail'>): string {
  const where = [stream, part].filter(Boolean).join('/');
  return `${where && `${where}: `}${kind}${subject ? ` (${subject})` : ''}`;
}
