import { writesToStdout, type Service } from '../runtime/engine/service.ts';

const REDRAW_MS = 250;
const CLEAR_LINE = '\r\x1b[K';

/** In a terminal, keeps a line of progress on standard error. Returns what replaces it with a summary. */
export function showProgress({ overview, streams }: Service): () => void {
  const { stderr, stdout } = process;
  if (!stderr.isTTY) return () => {};
  const started = performance.now();

  function describe(): string {
    const seconds = (performance.now() - started) / 1000;
    const delivered = overview.total('output_sent');
    const trouble: [number, string][] = [
      [overview.total('processor_error'), 'failed in a processor'],
      [overview.total('buffer_backlog_messages'), 'in the buffer'],
      [overview.total('buffer_dead_letters'), 'in the dead letters'],
    ];
    const counts = [
      [overview.total('input_received'), 'read'] as const,
      [delivered, 'delivered'] as const,
      ...trouble.filter(([count]) => count > 0),
    ];
    const shown = (count: number): string => Math.round(count).toLocaleString('en');
    return `${counts.map(([count, what]) => `${shown(count)} ${what}`).join(', ')} in ${seconds.toFixed(1)} s (${shown(delivered / seconds)} a second)`;
  }

  // The cursor is left at the start of the line, so that a line of the log replaces it.
  const draw = (): boolean => stderr.write(`${CLEAR_LINE}${describe().slice(0, stderr.columns - 1)}\r`);
  const sharesScreenWithData = stdout.isTTY && [...streams.values()].some(({ config }) => writesToStdout(config));
  const timer = sharesScreenWithData ? undefined : setInterval(draw, REDRAW_MS);
  return () => {
    clearInterval(timer);
    stderr.write(`${CLEAR_LINE}${describe()}\n`);
  };
}
