/** The flags that every command which reads a config takes, before or after the command's name. */
import { existsSync, readFileSync } from 'node:fs';
import type * as Dotenv from 'dotenv';
import { BUILT_IN } from '../catalog.ts';
import { describeError, FatalError } from '../core/base/errors.ts';
import { lazyPackage } from '../core/base/modules.ts';
import { withDefinitions } from '../core/component/define.ts';
import { ConfigFile } from '../runtime/config/config-file.ts';
import { loadConfig, type Config, type Vocabulary } from '../runtime/config/load.ts';

/** Node's own `parseEnv` loses the variable after an indented comment or a line of spaces. */
const dotenv = lazyPackage<typeof Dotenv>('dotenv');

export interface ConfigOptions {
  readonly config?: string;
  readonly set?: readonly string[];
  readonly resources?: readonly string[];
  readonly envFile?: readonly string[];
  readonly 'log.level'?: string;
  readonly chilled?: boolean;
  readonly watcher?: boolean;
  readonly templates?: readonly string[];
  readonly plugin?: readonly string[];
}

/** The flags, with what they load for the life of the process. */
export interface Setup extends ConfigOptions {
  readonly vocabulary: Vocabulary;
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

export async function setUp(options: ConfigOptions): Promise<Setup> {
  await loadEnvFiles(options);
  let vocabulary = BUILT_IN;
  if (options.plugin) vocabulary = await (await import('./plugins.ts')).withPluginFiles(vocabulary, options.plugin);
  for (const path of await expandPaths(options.templates ?? [])) {
    const { definition } = await (await import('../runtime/config/templates.ts')).readTemplate(path, vocabulary);
    vocabulary = { ...vocabulary, catalogs: withDefinitions(vocabulary.catalogs, [definition]) };
  }
  return { ...options, vocabulary };
}

/** As in Bento, these replace variables that are set already. */
async function loadEnvFiles(options: ConfigOptions): Promise<void> {
  for (const path of await expandPaths(options.envFile ?? [])) {
    try {
      Object.assign(process.env, dotenv().parse(readFileSync(path)));
    } catch (error) {
      throw new FatalError(`cannot read the environment file: ${describeError(error)}`);
    }
  }
}

export function configPath(path: string | undefined, options: ConfigOptions): string | undefined {
  return path ?? options.config ?? USUAL_PATHS.find((usual) => existsSync(usual));
}

export async function readConfig(path: string | undefined, setup: Setup): Promise<Config> {
  const found = configPath(path, setup);
  const main = found === undefined ? new ConfigFile('(no config file)', '') : ConfigFile.read(found);
  for (const assignment of setup.set ?? []) main.override(assignment);
  if (setup['log.level'] !== undefined) main.set(['logger', 'level'], setup['log.level']);
  return loadConfig(main, await readResources(setup), setup.vocabulary);
}

export async function readResources({ resources = [] }: ConfigOptions): Promise<ConfigFile[]> {
  return (await expandPaths(resources)).map((file) => ConfigFile.read(file));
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
