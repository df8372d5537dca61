import { dirname } from 'node:path';
import type { z } from 'zod';
import type { StageContext } from '../../core/component/context.ts';
import type { Store } from '../../core/component/contracts.ts';
import type { Catalogs, Severity } from '../../core/component/define.ts';
import type { FunctionDefinition, MethodDefinition } from '../../languages/bloblang/table.ts';
import { newEnvironment } from '../../languages/bloblang/types.ts';
import { Checker, type Findings } from './checker.ts';
import type { ConfigFile } from './config-file.ts';
import { ConfigError, type Problem } from './problems.ts';
import { configSchema, resourceFields, resourcesSchema, type Settings } from './schema.ts';

export interface Config extends Findings, Pick<Vocabulary, 'stateFile'> {
  readonly settings: Settings;
  /** The main file, then those of `-r`. Mistakes found later, while components are created, are added to them. */
  readonly files: readonly ConfigFile[];
}

/** Everything that a config may name: what is built in, and what plugins and templates add. */
export interface Vocabulary {
  readonly catalogs: Catalogs;
  /** Makes the store of a config with no SQLite buffer. */
  readonly stateFile: (path: string, context: StageContext) => Store;
  readonly functions?: readonly FunctionDefinition[];
  readonly methods?: readonly MethodDefinition[];
}

export function newFindings(folder: string, { catalogs, functions = [], methods = [] }: Vocabulary): Findings {
  const environment = newEnvironment(folder);
  for (const definition of functions) environment.functions.set(definition.name, definition);
  for (const definition of methods) environment.methods.set(definition.name, definition);
  return { catalogs, environment, components: [], secrets: new Set(), fields: [] };
}

/** Throws a `ConfigError` with every mistake, if any is an `error`. */
export async function loadConfig(
  main: ConfigFile,
  resourceFiles: readonly ConfigFile[],
  vocabulary: Vocabulary,
): Promise<Config> {
  const files = [main, ...resourceFiles];
  const findings = newFindings(dirname(main.name), vocabulary);
  for (const secret of files.flatMap(({ secrets }) => secrets)) findings.secrets.add(secret);
  const settings =
    main.data === undefined ? undefined : await new Checker(main, findings).check(configSchema, main.data, []);
  for (const file of resourceFiles.filter(({ data }) => data !== undefined)) {
    const resources = await new Checker(file, findings).check(resourcesSchema, file.data, []);
    if (settings === undefined || resources === undefined) continue;
    for (const list of Object.keys(resourceFields) as (keyof typeof resourceFields)[]) {
      (settings[list] as unknown[]).push(...resources[list]);
    }
  }
  refuseProblems(files, ['error']);
  return { ...findings, settings: settings!, files, stateFile: vocabulary.stateFile };
}

export function problemsIn(files: readonly ConfigFile[]): Problem[] {
  return files.flatMap((file) => file.problems);
}

/** The severities of mistake that keep a config from running. */
export function fatalSeverities({ chilled = false }: { readonly chilled?: boolean } = {}): Severity[] {
  return chilled ? ['error', 'unresolved'] : ['error', 'unresolved', 'lint'];
}

/** Throws a `ConfigError` with every mistake, if any has one of these severities. */
export function refuseProblems(files: readonly ConfigFile[], severities: readonly Severity[]): void {
  const problems = problemsIn(files);
  if (problems.some(({ severity }) => severities.includes(severity))) throw new ConfigError(problems);
}

/** Reads a file that is not a config, such as a template, and throws a `ConfigError` for any mistake in it. */
export async function checkFile<S extends z.ZodType>(
  file: ConfigFile,
  schema: S,
  vocabulary: Vocabulary,
): Promise<z.output<S>> {
  const checker = new Checker(file, newFindings(dirname(file.name), vocabulary));
  const result = file.data === undefined ? undefined : await checker.check(schema, file.data, []);
  refuseProblems([file], ['error', 'lint']);
  return result!;
}
