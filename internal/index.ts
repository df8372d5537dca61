/** What the package exports: the interface for plugins, and a way to run a config from code. */
import { stringify } from 'yaml';
import { BUILT_IN } from './catalog.ts';
import { abortable } from './core/base/clock.ts';
import { FatalError } from './core/base/errors.ts';
import { ConfigFile } from './runtime/config/config-file.ts';
import { fatalSeverities, loadConfig } from './runtime/config/load.ts';
import { withPlugins, type Plugin } from './runtime/config/plugins.ts';
import { planOf, Supervisor } from './runtime/engine/supervisor.ts';

export { z } from 'zod';
export { registerSqlDialect } from './connectors/sql/dialects.ts';
export {
  DuplicateKey,
  type Cell,
  type Connection as SqlConnection,
  type RowPage,
  type SqlDialect,
  type Statement,
} from './connectors/sql/driver.ts';
export { Doubt, FatalError, Objection, Outage, Refusal } from './core/base/errors.ts';
export { kind } from './languages/bloblang/kinds.ts';
export { defineFunction, defineMethod, param } from './languages/bloblang/table.ts';
export type { WholeContext as Context } from './core/component/context.ts';
export { PartialFailure, type Input, type Output, type Processor } from './core/component/contracts.ts';
export { define } from './core/component/define.ts';
export { eachMessage } from './core/component/each-message.ts';
export { batchPolicy, duration, interpolation, mapping, secret } from './core/component/fields.ts';
export { Message, type Batch } from './core/message/message.ts';
export type { Value } from './core/message/value.ts';
export type { Plugin };

export interface RunOptions {
  readonly plugins?: readonly Plugin[];
  /** Stops it, as a signal stops the program. */
  readonly signal?: AbortSignal;
}

/** Runs a config, given as YAML or as data, until its input ends. Rejects where the program would exit with code 1. */
export async function run(config: string | object, { plugins = [], signal }: RunOptions = {}): Promise<void> {
  const file = new ConfigFile('config', typeof config === 'string' ? config : stringify(config));
  const loaded = await loadConfig(file, [], withPlugins(BUILT_IN, plugins));
  const supervisor = new Supervisor(planOf(loaded), fatalSeverities());
  await supervisor.start();
  await supervisor.finish(abortable(signal).signal, abortable().signal);
  if (supervisor.failure) throw supervisor.failure;
  if (supervisor.setAside.length > 0) throw new FatalError(supervisor.setAside.join('; '));
  if (supervisor.isIncomplete) throw new FatalError('some data was left unread or undelivered; the log says which');
}
