import { createHash } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { reply } from '../http-server.ts';
import { streamCards } from './browser/cards.ts';
import { kit } from './browser/kit.ts';
import { backlogChart, troubleList } from './browser/panels.ts';
import { keepFresh } from './browser/refresh.ts';
import { STYLE } from './style.ts';

/** These functions run in the browser from their own source text, so each can use only what it is given. */
const SCRIPT = `
const tools = (${kit.toString()})();
const cards = (${streamCards.toString()})(tools);
const troubles = ${troubleList.toString()};
const chart = ${backlogChart.toString()};
(${keepFresh.toString()})(tools, (report) => [troubles(tools, report), ...cards(report), chart(tools, report)]);`;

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
