/** `tiffin buffer …`: the commands and their options. What they do loads only when one is used. */
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { OperatedFile } from '../../store/operated.ts';

const PATH = ['<path>', 'a buffer, the file of a buffered output, or a state file'] as const;

function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

function commandOn(parent: Command, name: string, description: string): Command {
  return parent
    .command(name)
    .description(description)
    .argument(...PATH)
    .option('--json', 'print JSON, one object a line');
}

function choosingLetters(command: Command): Command {
  return command
    .argument('[ids...]', 'as `dead list` shows them', (id, ids?: number[]) => [...(ids ?? []), wholeNumber(id)])
    .addOption(
      new Option('--stage <stage>', 'only those set aside at this stage').choices([
        'input',
        'buffer',
        'processor',
        'output',
      ]),
    )
    .option('--component <name>', 'only those that this component gave up on');
}

/** An action that gets the open file in place of its path. */
function onFile<Args extends unknown[]>(
  load: () => Promise<(file: OperatedFile, ...args: Args) => Promise<void>>,
): (path: string, ...args: Args) => Promise<void> {
  return async (path, ...args) => {
    const [action, { operate }] = await Promise.all([load(), import('../../store/operated.ts')]);
    const file = await operate(path);
    try {
      await action(file, ...args);
    } finally {
      await file.close();
    }
  };
}

export function addBufferCommands(program: Command): void {
  const buffer = program.command('buffer').description('inspect and repair a buffer or state file, running or stopped');
  addBacklogCommands(buffer);
  addLetterCommands(buffer.command('dead').description('messages that were set aside'));
  addPositionCommands(buffer.command('positions').description('where each source resumes'));
}

function addBacklogCommands(buffer: Command): void {
  commandOn(buffer, 'status', 'show the backlog, the dead letters and the outlook').action(
    onFile(async () => (await import('./status.ts')).status),
  );
  commandOn(buffer, 'peek', 'show the oldest messages, as they are stored')
    .option('-n, --limit <count>', 'how many', wholeNumber, 10)
    .action(onFile(async () => (await import('./backlog.ts')).peek));
  commandOn(buffer, 'export', 'print the whole backlog as JSON lines, and leave it stored').action(
    onFile(async () => (await import('./backlog.ts')).exportAll),
  );
  commandOn(buffer, 'purge', 'delete the backlog, and keep positions and dead letters')
    .option('-y, --yes', 'do not ask first')
    .action(onFile(async () => (await import('./backlog.ts')).purge));
  commandOn(buffer, 'backup', 'copy the file as it is at this moment')
    .argument('<to>', 'a path that does not exist yet')
    .action(onFile(async () => (await import('./copies.ts')).backup));
  commandOn(buffer, 'salvage', 'copy what is readable in a damaged file into a new one')
    .argument('<to>', 'a path that does not exist yet')
    .action(async (path: string, to: string, options: object) =>
      (await import('./copies.ts')).salvage(path, to, options),
    );
}

function addLetterCommands(dead: Command): void {
  choosingLetters(commandOn(dead, 'list', 'list dead letters')).action(
    onFile(async () => (await import('./dead.ts')).list),
  );
  choosingLetters(commandOn(dead, 'show', 'show dead letters with their messages')).action(
    onFile(async () => (await import('./dead.ts')).show),
  );
  choosingLetters(commandOn(dead, 'replay', 'send dead letters again: now, or when Tiffin next starts'))
    .option('--all', 'all but the rows that an input could not read, unless --stage input is given')
    .option('--to <output>', 'send them straight to the output with this label or path')
    .option('--payload <text>', 'correct the payload of one letter first')
    .action(onFile(async () => (await import('./dead.ts')).replay));
  choosingLetters(commandOn(dead, 'delete', 'delete dead letters for good'))
    .option('--all', 'all of them')
    .option('-y, --yes', 'with --all, do not ask first')
    .action(onFile(async () => (await import('./dead.ts')).remove));
}

function addPositionCommands(positions: Command): void {
  const list = positions
    .command('list', { isDefault: true })
    .description('list the positions; this is the default')
    .argument(...PATH)
    .argument('[source]', 'only those of this source')
    .option('--json', 'print JSON, one object a line');
  list.action(onFile(async () => (await import('./positions.ts')).list));
  commandOn(positions, 'set', 'set one position')
    .argument('<source>')
    .argument('<key>')
    .argument('<value>', 'JSON, in the form that `positions list` shows')
    .option('--new', 'add a source or a key that the file does not have')
    .action(onFile(async () => (await import('./positions.ts')).set));
  commandOn(positions, 'reset', "forget a source's positions, or one of them, so that it starts as if it were new")
    .argument('<source>')
    .argument('[key]')
    .action(onFile(async () => (await import('./positions.ts')).reset));
}
