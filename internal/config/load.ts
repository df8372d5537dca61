import { dirname } from 'node:path';
import { newEnvironment } from '../bloblang/types.ts';
import type { Catalogs, Severity } from '../component/define.ts';
import { Checker, type Findings } from './checker.ts';
import type { ConfigFile } from './config-file.ts';
import { ConfigError, type Problem } from './problems.ts';
import { configSchema, resourceFields, resourcesSchema, type Settings } from './schema.ts';

export interface Config extends Findings {
  readonly settings: Settings;
  /** The main file, then those of `-r`. Mistakes found later, while components are created, are added to them. */
  readonly files: readonly ConfigFile[];
}

/** Throws a `ConfigError` with every mistake, if any is an `error`. */
export async function loadConfig(
  main: ConfigFile,
  resourceFiles: readonly ConfigFile[],
  catalogs: Catalogs,
): Promise<Config> {
  const files = [main, ...resourceFiles];
  const findings: Findings = {
    catalogs,
    environment: newEnvironment(dirname(main.name)),
    components: [],
    secrets: new Set(),
  };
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
  return { ...findings, settings: settings!, files };
}

export function problemsIn(files: readonly ConfigFile[]): Problem[] {
  return files.flatMap((file) => file.problems);
}

/** Throws a `ConfigError` with every mistake, if any has one of these severities. */
export function refuseProblems(files: readonly ConfigFile[], severities: readonly Severity[]): void {
  const problems = problemsIn(files);
  if (problems.some(({ severity }) => severities.includes(severity))) throw new ConfigError(problems);
}
