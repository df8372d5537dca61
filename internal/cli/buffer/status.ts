import { counted, formatBytes, formatSeconds } from '../../core/base/wording.ts';
import type { Finding } from '../../core/component/health.ts';
import type { Value } from '../../core/message/value.ts';
import { verdictOf } from '../../runtime/health/assess.ts';
import { headline } from '../../runtime/health/wording.ts';
import { oldestAge } from '../../store/monitor.ts';
import type { LiveStatus, OperatedFile } from '../../store/operated.ts';
import { lettersTrouble, whyFull } from '../../store/troubles.ts';
import { report, timeOf, type Printing } from './terminal.ts';

export async function status(file: OperatedFile, options: Printing): Promise<void> {
  const state = await file.call('state');
  const live = await file.running?.status();
  const last = await file.call('lastOutputError');
  const age = oldestAge(state);
  const letters = lettersTrouble(state, file.path);
  const findings = live?.findings ?? (letters ? [{ ...letters, part: '', label: '', path: '' }] : []);
  const facts = {
    path: file.path,
    running: live !== undefined,
    health: live ? verdictOf(findings) : null,
    troubles: findings.map(factsOf),
    messages: state.messages,
    bytes: state.bytes,
    oldest_age_seconds: age ?? null,
    dead_letters: state.deadLetters,
    dead_letter_bytes: state.deadBytes,
    file_bytes: state.fileBytes,
    disk_free_bytes: state.freeBytes,
    max_size: live?.settings.maxSize || null,
    full: (live && state.full) ?? null,
    dropped: live ? state.dropped : null,
    write_error: state.writeError ?? null,
    output_failing: live ? live.outputError !== undefined : null,
    last_output_error: live?.outputError ?? last?.error ?? null,
    last_output_error_at: last ? timeOf(last.at) : null,
    seconds_until_full: live?.secondsUntilFull ?? null,
    seconds_until_drained: live?.secondsUntilDrained ?? null,
  };

  const limit = facts.max_size ? `; max_size is ${formatBytes(facts.max_size)}` : '';
  const lastError = last && `last error at ${timeOf(last.at)}: ${last.error}`;
  const lines = {
    File: `${file.path} (${live ? 'running' : 'stopped'}, ${formatBytes(state.fileBytes)}${limit})`,
    Health: facts.health ?? undefined,
    Backlog: `${counted(state.messages, 'message')}, ${formatBytes(state.bytes)}`,
    Oldest: age === undefined ? undefined : `${formatSeconds(age)} old`,
    'Dead letters': `${state.deadLetters}, ${formatBytes(state.deadBytes)}`,
    Dropped: state.dropped > 0 ? `${counted(state.dropped, 'message')} since the start` : undefined,
    Disk: `${formatBytes(state.freeBytes)} free${state.writeError ? `; writing fails: ${state.writeError}` : ''}`,
    Input: live && (state.full ? `paused: ${whyFull(state, live.settings)}` : 'has room'),
    Output: live?.outputError ? `failing: ${live.outputError}` : (lastError ?? 'no errors'),
    Outlook: live && outlook(live),
  };
  const shown = Object.entries(lines).flatMap(([name, text]) =>
    text === undefined ? [] : `${name.padEnd(14)}${text}`,
  );
  await report(options, facts, ...shown, ...findings.flatMap(linesOf));
}

function factsOf({ health, kind, stream, part, subject, since, advice, command, detail }: Finding): Value {
  const texts = Object.entries({ stream, part, subject, advice, command, detail }).filter(([, text]) => text);
  return { health, kind, since: timeOf(since), ...(Object.fromEntries(texts) as Record<string, string>) };
}

function linesOf(finding: Finding): string[] {
  const { health, since, detail, advice, command } = finding;
  // Its reader has just run that one.
  const next = command?.startsWith('tiffin buffer status') ? undefined : command;
  const more = new Set([detail, advice, next && `$ ${next}`].filter((line) => line !== undefined));
  return ['', `${headline(finding)}, ${health} since ${timeOf(since)}`, ...[...more].map((line) => `  ${line}`)];
}

function outlook({ secondsUntilFull, secondsUntilDrained }: LiveStatus): string {
  if (secondsUntilDrained) return `drained in about ${formatSeconds(secondsUntilDrained)}`;
  if (secondsUntilFull) return `full in about ${formatSeconds(secondsUntilFull)}`;
  if (secondsUntilFull === 0) return 'full';
  return secondsUntilDrained === 0 ? 'drained' : 'steady';
}
