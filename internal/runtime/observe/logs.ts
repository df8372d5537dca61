import { describeError, FatalError } from '../../core/base/errors.ts';
import { lazyPackage } from '../../core/base/modules.ts';
import { hideSecrets } from '../../core/base/secrets.ts';
import { MIB } from '../../core/base/units.ts';
import type { Logger, LogLevel } from '../../core/component/context.ts';
import { sortedKeys } from '../../core/message/shape.ts';
import { isArray, isObject } from '../../core/message/value.ts';
import type { LoggerSettings } from '../config/schema.ts';
import { logFile } from './log-file.ts';

type Fields = Readonly<Record<string, unknown>>;
type Write = (level: LogLevel, text: string, fields?: Fields) => void;

const LEVELS: readonly LogLevel[] = ['fatal', 'error', 'warn', 'info', 'debug', 'trace'];
const LIMITED_LINES = 10;
const LIMITED_WINDOW_MS = 10_000;

const LONGEST_BLOCK_MS = 1000;

const loadPino = lazyPackage<typeof import('pino')>('pino');

/** The program's log. Each component gets a `Logger` of it that adds its own fields. */
export class Logs {
  private readonly mostVerbose: number;
  private output: Write | undefined;

  constructor(
    private readonly settings: LoggerSettings,
    readonly secrets: Set<string>,
    public descriptor: 1 | 2,
  ) {
    this.mostVerbose =
      settings.level === 'ALL' ? LEVELS.length : LEVELS.indexOf(settings.level.toLowerCase() as LogLevel);
  }

  /** Throws now, and not at the first line, if the log file cannot be written. */
  check(): void {
    if (this.settings.file.path) this.output ??= this.open();
  }

  /** For a reload that brings an output to standard output. */
  moveToStderr(): void {
    if (this.descriptor === 1) this.output = undefined;
    this.descriptor = 2;
  }

  logger(own: Fields = {}): Logger {
    const enabled = (level: LogLevel): boolean => LEVELS.indexOf(level) <= this.mostVerbose;
    const write: Write = (level, text, fields) =>
      (this.output ??= this.open())(level, text, Object.assign({}, own, fields));
    const methods = (through: Write): Omit<Logger, 'limited'> => ({
      enabled,
      ...(Object.fromEntries(
        LEVELS.map((level) => [level, enabled(level) ? through.bind(null, level) : () => {}]),
      ) as Pick<Logger, LogLevel>),
    });
    const limited: Logger = {
      ...methods(limitRate(write)),
      get limited() {
        return limited;
      },
    };
    return { ...methods(write), limited };
  }

  private withoutSecrets(value: unknown): unknown {
    if (typeof value === 'string') return hideSecrets(value, this.secrets);
    if (isArray(value)) return value.map((item) => this.withoutSecrets(item));
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.withoutSecrets(item)]));
  }

  private open(): Write {
    const { format, file, static_fields, add_timestamp, level_name, timestamp_name, message_name } = this.settings;
    const pino = loadPino();
    let destination: { write(line: string): void };
    try {
      destination = file.path ? logFile(file) : standardStream(this.descriptor);
    } catch (error) {
      throw new FatalError(`cannot open the log file: ${describeError(error)}`);
    }
    const logger = pino(
      {
        level: 'trace',
        base: static_fields,
        messageKey: message_name,
        timestamp: add_timestamp && (() => `,${JSON.stringify(timestamp_name)}:"${new Date().toISOString()}"`),
        formatters: { level: (name) => ({ [level_name]: name === 'warn' ? 'warning' : name }) },
      },
      format === 'json'
        ? destination
        : { write: (line) => destination.write(toLogfmt(line, [timestamp_name, level_name, message_name])) },
    );
    return (level, text, fields = {}) => {
      const hidden: Record<string, unknown> = { ...fields };
      for (const key in hidden) {
        const value = hidden[key];
        hidden[key] = this.withoutSecrets(value);
      }
      logger[level](hidden, '%s', hideSecrets(text, this.secrets));
    };
  }
}

/**
 * Synchronous, so that the last words before a crash are not lost. A reader that has stalled must not stop the program
 * too, so lines then wait in memory, up to a limit.
 */
function standardStream(dest: number): { write(line: string): void } {
  let blockedAt: number | undefined;
  const retryEAGAIN = (): boolean => performance.now() - (blockedAt ??= performance.now()) < LONGEST_BLOCK_MS;
  return loadPino()
    .destination({ dest, sync: true, maxLength: MIB, retryEAGAIN })
    .on('write', (bytes: number) => {
      if (bytes > 0) blockedAt = undefined;
    })
    .on('error', () => {});
}

function toLogfmt(jsonLine: string, firstKeys: readonly string[]): string {
  const fields = JSON.parse(jsonLine) as Fields;
  let line = '';
  function add(key: string): void {
    const value = fields[key];
    line += ` ${quoted(key)}=${quoted(typeof value === 'string' ? value : JSON.stringify(value))}`;
  }
  for (const key of firstKeys) if (key in fields) add(key);
  for (const key of sortedKeys(Object.keys(fields))) if (!firstKeys.includes(key)) add(key);
  return `${line.slice(1)}\n`;
}

function quoted(text: string): string {
  return /^[\w./@^+-]+$/.test(text) ? text : JSON.stringify(text);
}

function limitRate(write: Write): Write {
  let lines = 0;
  return (level, text, fields) => {
    if (lines === 0) {
      setTimeout(() => {
        if (lines > LIMITED_LINES) write(level, `Left out ${lines - LIMITED_LINES} more lines like those above`);
        lines = 0;
      }, LIMITED_WINDOW_MS).unref();
    }
    if (++lines <= LIMITED_LINES) write(level, text, fields);
    if (lines === LIMITED_LINES + 1)
      write(level, 'More of these are coming than are worth logging; the metrics count them all');
  };
}
