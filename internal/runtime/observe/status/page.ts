import { createHash } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { reply } from '../http-server.ts';
import { drawStatus } from './browser.ts';

const STYLE = `
:root { color-scheme: light dark; --page: #f6f5f1; --card: #fff; --line: #d9d6cc; --text: #23221f; --faint: #6b685f; --good: #1d7a46; --bad: #b8321f; --chart: #3b6fb6; }
@media (prefers-color-scheme: dark) {
  :root { --page: #171715; --card: #22221f; --line: #403e38; --text: #eceae3; --faint: #a3a095; --good: #5fc48a; --bad: #f08a78; --chart: #7ba7e6; }
}
body { margin: 0 auto; padding: 1.5rem; max-width: 75rem; background: var(--page); color: var(--text); font: 14px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums; }
header { display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 1rem; }
h1 { margin: 0; font-size: 1.5rem; }
h2 { margin: 0 0 .25rem; font-size: 1.1rem; }
h3 { margin: 0; color: var(--faint); font-size: .75rem; letter-spacing: .08em; text-transform: uppercase; }
#verdict { font-size: 1.1rem; font-weight: 600; }
#about { margin-left: auto; color: var(--faint); }
section { margin-top: 1.5rem; }
.flow { display: flex; align-items: flex-start; gap: 2.25rem; }
.stage { position: relative; flex: 1; min-width: 0; }
.stage + .stage::before { content: "→"; position: absolute; top: 2rem; left: -1.75rem; color: var(--faint); font-size: 1.4rem; }
.card { margin-top: .5rem; padding: .6rem .75rem; border: 1px solid var(--line); border-radius: 6px; background: var(--card); }
.card.working { border-left: 4px solid var(--good); }
.card.failing, .card.connecting { border-color: var(--bad); border-left-width: 4px; }
.row { display: flex; justify-content: space-between; gap: 1rem; overflow-wrap: anywhere; }
.row > span:first-child, .state { color: var(--faint); }
.rate { white-space: nowrap; }
#verdict.working, .working > .row .state { color: var(--good); }
#verdict.failing, .failing > .row .state, .connecting > .row .state, .row.bad > span { color: var(--bad); }
svg { display: block; width: 100%; height: 9rem; border-bottom: 1px solid var(--line); }
polygon { fill: var(--chart); fill-opacity: .25; stroke: var(--chart); vector-effect: non-scaling-stroke; }
@media (max-width: 50rem) {
  .flow { flex-direction: column; align-items: stretch; gap: 1.75rem; }
  .stage + .stage::before { content: "↓"; top: -1.6rem; left: 50%; }
}`;

const SCRIPT = `(${drawStatus.toString()})();`;

const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tiffin</title>
<style>${STYLE}</style>
<header><h1>Tiffin</h1><span id="verdict" role="status"></span><span id="about"></span></header>
<main></main>
<script>${SCRIPT}</script>
`;

export function serveStatusPage(response: ServerResponse): void {
  const only = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
  response.setHeader(
    'content-security-policy',
    `default-src 'none'; connect-src 'self'; script-src ${only(SCRIPT)}; style-src ${only(STYLE)}`,
  );
  reply(response, 200, PAGE, 'text/html; charset=utf-8');
}
