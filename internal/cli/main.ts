/** The command line. Each command's module loads only when it is used. */
import { Command, CommanderError, Option } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { asError, ExpectedError } from '../core/base/errors.ts';
import { hidePasswords } from '../core/base/secrets.ts';
import type { BloblOptions } from './blobl.ts';
import { addBufferCommands } from './buffer/commands.ts';
import type { InspectOptions } from './inspect/command.ts';
import type { LintOptions } from './lint.ts';
import { setUp, type Setup } from './options.ts';
import type { StreamsOptions } from './run.ts';

const collect = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];

function withConfigOptions(command: Command): Command {
  return command
    .option('-c, --config <file>', 'the config file')
    .option('-s, --set <field=value>', 'set a field of the config, such as http.enabled=false', collect)
    .option('-r, --resources <file>', 'read resources from this file or glob too', collect)
    .option('-e, --env-file <file>', 'read environment variables from this file', collect)
    .option('-t, --templates <file>', 'add the component templates in this file or glob', collect)
    .option('--plugin <file>', 'add the components and functions of this TypeScript module', collect)
    .option('-w, --watcher', 'reload configs when they change')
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
  async function optionsOf<T extends Setup>(command: Command): Promise<T> {
    const options: Record<string, unknown> = { ...program.opts() };
    for (const [name, value] of Object.entries(command === program ? {} : command.opts())) {
      options[name] = Array.isArray(value) ? [options[name] ?? [], value].flat() : value;
    }
    return (await setUp(options)) as T;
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

  withConfigOptions(program.command('streams [files...]'))
    .description('run each config in these files or folders as a stream of one process')
    .option('--no-api', 'accepted as in Bento; streams are never managed over HTTP')
    .option('--prefix-stream-endpoints <boolean>', "put each stream's HTTP routes under its name", 'true')
    .action(async (files: string[], _, command: Command) => {
      exitCode = await (await import('./run.ts')).streams(files, await optionsOf<StreamsOptions>(command));
    });

  withConfigOptions(program.command('preview [file]'))
    .description('print the first messages as the outputs would get them, delivering nothing')
    .option('-n, --count <messages>', 'how many', '10')
    .action(async (file: string | undefined, { count }: { count: string }, command: Command) => {
      exitCode = await (await import('./preview.ts')).preview(file, Number(count), await optionsOf(command));
    });

  program
    .command('inspect <file>')
    .description('show how a CSV file would be read, and print a csv_tail block for it')
    .option('-n, --count <rows>', 'how many rows to show', '5')
    .option('-s, --set <field=value>', 'set a field of csv_tail, such as header_row=3', collect)
    .action(async (file: string, options: InspectOptions) => {
      exitCode = await (await import('./inspect/command.ts')).inspect(file, options);
    });

  withConfigOptions(program.command('test <files...>'))
    .description("run unit tests, written in Bento's format")
    .option('--log <level>', 'let components log at this level', 'off')
    .action(async (files: string[], { log }: { log: string }, command: Command) => {
      exitCode = await (await import('./test/command.ts')).test(files, log, await optionsOf(command));
    });

  program
    .command('template')
    .description('work with component templates')
    .command('lint <files...>')
    .description('check templates, and run their tests')
    .action(async (files: string[]) => {
      exitCode = await (await import('./lint-templates.ts')).lintTemplates(files, await optionsOf(program));
    });

  withConfigOptions(program.command('echo [file]'))
    .description('print a config with its variables and defaults filled in, and its secrets hidden')
    .action(async (file: string | undefined, _, command: Command) => {
      exitCode = await (await import('./describe.ts')).echo(file, await optionsOf(command));
    });

  program
    .command('create [inputs/processors/outputs]')
    .description('print a new config, such as for csv_tail/mapping/sql_insert')
    .option('-s, --small', 'only the input, buffer, pipeline and output')
    .action(async (expression: string | undefined, { small = false }: { small?: boolean }) => {
      exitCode = await (await import('./describe.ts')).create(expression ?? '', small, await optionsOf(program));
    });

  withConfigOptions(program.command('list [kinds...]'))
    .description('list components and Bloblang functions, or print the JSON Schema of a config')
    .addOption(new Option('--format <format>').choices(['text', 'json', 'jsonschema']).default('text'))
    .action(async (kinds: string[], { format }: { format: string }, command: Command) => {
      exitCode = await (await import('./describe.ts')).list(kinds, format, await optionsOf(command));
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

  addBufferCommands(program);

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
