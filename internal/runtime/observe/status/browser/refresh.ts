/// <reference lib="dom" />
import type { Report } from '../report.ts';
import type { Kit } from './kit.ts';

/** Asks for a report every second. Once none has come for a few, the whole page shows that it is stale. */
export function keepFresh({ element, patch, time }: Kit, draw: (report: Report) => HTMLElement[]): void {
  const STALE_MS = 5000;
  let heardAt = performance.now();

  function announce(state: string, text: string): void {
    document.body.className = state === 'stale' ? state : '';
    document.title = `${text} · Tiffin`;
    patch(document.querySelector('#verdict')!, element('span', `verdict ${state}`, text));
  }

  function noteSilence(): void {
    announce('stale', `Not answering for ${time((performance.now() - heardAt) / 1000)}`);
    for (const rate of document.querySelectorAll('.rate')) rate.textContent = '';
  }

  async function refresh(): Promise<void> {
    try {
      // A relative address would carry the page's password, which fetch refuses.
      const address = new URL(`${location.pathname.replace(/\/$/, '')}/status`, location.origin);
      const report = (await (await fetch(address, { signal: AbortSignal.timeout(30_000) })).json()) as Report;
      heardAt = performance.now();
      announce(report.health, { healthy: 'Healthy', degraded: 'Degraded', failing: 'Failing' }[report.health]);
      document.querySelector('#about')!.textContent = `version ${report.version}, up ${time(report.uptimeSeconds)}`;
      patch(document.querySelector('main')!, element('main', '', ...draw(report)));
    } catch {
      noteSilence();
    }
    setTimeout(() => void refresh(), 1000);
  }

  void refresh();
  // A frozen Tiffin neither answers nor refuses.
  setInterval(() => performance.now() - heardAt > STALE_MS && noteSilence(), 1000);
}
