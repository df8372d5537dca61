/** The command line. Each command's module loads only when it is used. */
import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { asError, ExpectedError } from '../base/errors.ts';
import { hidePasswords } from '../base/secrets.ts';
import type { BloblOptions } from './blobl.ts';
import type { LintOptions } from './lint.ts';
import { loadEnvFiles, type ConfigOptions } from './options.ts';

const collect = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];

function withConfigOptions(command: Command): Command {
  return command
    .option('-c, --config <file>', 'the config file')
    .option('-s, --set <field=value>', 'set a field of the config, such as http.enabled=false', collect)
    .option('-r, --resources <file>', 'read resources from this file or glob too', collect)
    .option('-e, --env-file <file>', 'read environment variables from this file', collect)
    .option('--log.level <level>', 'off, error, warn, info, debug or trace')
    .option('--chilled', 'run despite unknown fields and unset variables');
}

/** Runs a command line, and returns the exit code. */
export async function main(args: readonly string[]): Promise<number> {
  let exitCode = 0;
  const program = withConfigOptions(new Command('tiffin'))
    .description(manifest.description)
    .version(manifest.version, '-v, --version')
    .enablePositionalOptions()
    .exitOverride();

  /** A command's own options, joined with those that came before its name. */
  async function optionsOf<T extends ConfigOptions>(command: Command): Promise<T> {
    const options: Record<string, unknown> = { ...program.opts() };
    for (const [name, value] of Object.entries(command === program ? {} : command.opts())) {
      options[name] = Array.isArray(value) ? [options[name] ?? [], value].flat() : value;
    }
    await loadEnvFiles(options);
    return options as T;
  }

  async function run(file: string | undefined, command: Command): Promise<void> {
    exitCode = await (await import('./run.ts')).run(file, await optionsOf(command));
  }

  program.argument('[command]').action(async (unknown: string | undefined) => {
    if (unknown !== undefined)
      program.error(`error: unknown command '${unknown}'; to run a config, use: tiffin run FILE`);
    await run(undefined, program);
  });

  withConfigOptions(program.command('run [file]'))
    .description('run a config')
    .action((file: string | undefined, _, command: Command) => run(file, command));

  withConfigOptions(program.command('lint [files...]'))
    .description('check configs, named by path, by glob or as folder/...')
    .option('--skip-env-var-check', 'allow environment variables that are not set')
    .action(async (files: string[], _, command: Command) => {
      exitCode = await (await import('./lint.ts')).lint(files, await optionsOf<LintOptions>(command));
    });

  program
    .command('blobl [mapping]')
    .description('apply a Bloblang mapping to each line of standard input')
    .option('-f, --file <file>', 'read the mapping from this file')
    .option('-r, --raw', 'take each line as a string, not as JSON')
    .option('-p, --pretty', 'indent the JSON that is printed')
    .option('--max-token-length <bytes>', 'the longest line')
    .option('-t, --threads <count>', 'accepted as in Bento; lines are always mapped in order')
    .action(async (mapping: string | undefined, options: BloblOptions) => {
      exitCode = await (await import('./blobl.ts')).blobl(mapping, options);
    });

  try {
    await program.parseAsync(args, { from: 'user' });
    return exitCode;
  } catch (thrown) {
    if (thrown instanceof CommanderError) return thrown.exitCode;
    const error = asError(thrown);
    console.error(hidePasswords(error instanceof ExpectedError ? error.message : (error.stack ?? error.message)));
    return 1;
  }
}
