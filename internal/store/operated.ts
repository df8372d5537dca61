/** A file as an operator's command has it: through the running Tiffin's socket, or else opened by the command itself. */
import { existsSync } from 'node:fs';
import { ExpectedError } from '../core/base/errors.ts';
import type { Finding } from '../core/component/health.ts';
import { StoreClient } from './client.ts';
import { connectControl } from './control.ts';
import type { Operations } from './file/operations.ts';
import type { Forecast } from './monitor.ts';
import { defaultSettings, type StoreSettings } from './protocol.ts';
import { Records } from './record.ts';

const OPERATOR_CALLS = [
  'state',
  'lastOutputError',
  'read',
  'purge',
  'backup',
  'positions',
  'overridePosition',
  'letters',
  'lastLetterId',
  'removeLetters',
  'requeueLetters',
  'askReplay',
] as const satisfies readonly (keyof Operations)[];

type OperatorCall = (typeof OPERATOR_CALLS)[number];

export function isOperatorCall(name: string): name is OperatorCall {
  return (OPERATOR_CALLS as readonly string[]).includes(name);
}

/** What only a running Tiffin knows. */
export interface LiveStatus extends Forecast {
  readonly settings: StoreSettings;
  readonly outputError: string | undefined;
  readonly findings: readonly Finding[];
}

export interface OperatedFile {
  readonly path: string;
  readonly records: Records;
  call<Name extends OperatorCall>(
    name: Name,
    ...args: Parameters<Operations[Name]>
  ): Promise<Awaited<ReturnType<Operations[Name]>>>;
  /** Undefined for a stopped file. */
  readonly running: { status(): Promise<LiveStatus>; replay(): Promise<unknown> } | undefined;
  close(): Promise<void>;
}

export async function operate(path: string): Promise<OperatedFile> {
  if (!existsSync(path)) throw new ExpectedError(`${path} does not exist.`);
  const control = await connectControl(path);
  if (control === undefined) {
    const client = await StoreClient.open({ ...defaultSettings(path), inspecting: true });
    const call: OperatedFile['call'] = (name, ...args) => client.call(name, ...args);
    return { path, records: client.records, call, running: undefined, close: () => client.close() };
  }
  return {
    path,
    records: new Records(),
    call: ((name: string, ...args: unknown[]) => control.call(name, args)) as OperatedFile['call'],
    running: {
      status: () => control.call('live', []) as Promise<LiveStatus>,
      replay: () => control.call('replay', []),
    },
    close: async () => control.close(),
  };
}
