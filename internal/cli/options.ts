/** The flags that every command which reads a config takes, before or after the command's name. */
import { existsSync, readFileSync } from 'node:fs';
import { parseEnv } from 'node:util';
import { describeError, FatalError } from '../base/errors.ts';
import { BUILT_IN } from '../components/index.ts';
import { ConfigFile } from '../config/config-file.ts';
import { loadConfig, type Config } from '../config/load.ts';

export interface ConfigOptions {
  readonly config?: string;
  readonly set?: readonly string[];
  readonly resources?: readonly string[];
  readonly envFile?: readonly string[];
  readonly 'log.level'?: string;
  readonly chilled?: boolean;
}

/** Where a config is looked for when none is named. */
const USUAL_PATHS = [
  './tiffin.yaml',
  '/etc/tiffin/config.yaml',
  './bento.yaml',
  '/bento.yaml',
  '/etc/bento/config.yaml',
  '/etc/bento.yaml',
];

/** As in Bento, these replace variables that are set already. */
export async function loadEnvFiles(options: ConfigOptions): Promise<void> {
  for (const path of await expandPaths(options.envFile ?? [])) {
    try {
      Object.assign(process.env, parseEnv(readFileSync(path, 'utf8')));
    } catch (error) {
      throw new FatalError(`cannot read the environment file: ${describeError(error)}`);
    }
  }
}

export async function readConfig(path: string | undefined, options: ConfigOptions): Promise<Config> {
  const found = path ?? options.config ?? USUAL_PATHS.find((usual) => existsSync(usual));
  const main = found === undefined ? new ConfigFile('(no config file)', '') : ConfigFile.read(found);
  for (const assignment of options.set ?? []) main.override(assignment);
  if (options['log.level'] !== undefined) main.override(`logger.level=${options['log.level']}`);
  const resources = (await expandPaths(options.resources ?? [])).map((file) => ConfigFile.read(file));
  return loadConfig(main, resources, BUILT_IN);
}

/** Expands globs, and `folder/...` to the YAML files in and below that folder. Other paths stay as they are. */
export async function expandPaths(patterns: readonly string[]): Promise<string[]> {
  const paths: string[] = [];
  for (const pattern of patterns) {
    const wanted = pattern.replace(/(^|\/)\.\.\.$/, '$1**/*.{yaml,yml}');
    if (existsSync(wanted) || !/[*?[{]/.test(wanted)) paths.push(wanted);
    else paths.push(...(await (await import('tinyglobby')).glob(wanted, { absolute: wanted.startsWith('/') })).sort());
  }
  return paths;
}
