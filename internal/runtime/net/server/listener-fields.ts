import { z } from 'zod';
import { count, duration } from '../../../core/component/fields.ts';
import { corsField } from './cors.ts';

export const maxConnections = count
  .default(10_000)
  .describe('More connections than this are closed at once; 0 for no limit.');

export const listenerFields = {
  cert_file: z.string().default('').describe('A PEM certificate. With `key_file`, the port serves HTTPS only.'),
  key_file: z.string().default('').describe('Its private key.'),
  cors: corsField,
  max_connections: maxConnections,
  read_timeout: duration
    .prefault('2m')
    .describe(
      'A client gets 408 if its headers take longer, or if its body comes at under 500 bytes a second for this long; 0s for no limit.',
    ),
};

export type ListenerSettings = z.output<z.ZodObject<typeof listenerFields>>;
