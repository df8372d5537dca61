import type { StageContext } from '../core/component/context.ts';
import type { Store } from '../core/component/contracts.ts';
import { defaultSettings } from './protocol.ts';
import { SqliteStore } from './sqlite-store.ts';

/** Where a config with no SQLite buffer keeps positions and dead letters: a buffer's file with no queue in it. */
export function stateFile(path: string, context: StageContext): Store {
  return new SqliteStore(defaultSettings(path), context);
}
