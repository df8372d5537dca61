import { lazyPackage } from '../../../core/base/modules.ts';

const entities = lazyPackage<typeof import('entities')>('entities');
const htmlParser = lazyPackage<typeof import('htmlparser2')>('htmlparser2');

const ESCAPES: Readonly<Record<string, string>> = {
  '<': '&lt;',
  '>': '&gt;',
  '&': '&amp;',
  "'": '&#39;',
  '"': '&#34;',
};

export function escapeHtml(text: string): string {
  return text.replace(/[<>&'"]/g, (found) => ESCAPES[found]!);
}

export function unescapeHtml(text: string): string {
  return text.includes('&') ? entities().decodeHTML(text) : text;
}

/** Elements whose content is not text for a reader. */
const HIDDEN = new Set([
  'frame',
  'frameset',
  'iframe',
  'noembed',
  'noframes',
  'noscript',
  'nostyle',
  'object',
  'script',
  'style',
  'title',
]);
/** Elements that are never kept: they run code, or mean nothing without the attributes that are dropped. */
const NEVER_KEPT = new Set([
  'a',
  'area',
  'base',
  'bdo',
  'embed',
  'form',
  'iframe',
  'img',
  'input',
  'link',
  'map',
  'meta',
  'object',
  'param',
  'script',
  'source',
  'style',
  'track',
]);

const ignore = (): void => {};

/** Removes all tags but those `preserved`, and all attributes. The text that is left is escaped. */
export function stripHtml(source: string, preserved: ReadonlySet<string>): string {
  const html = source.includes('\r') ? source.replace(/\r\n?/g, '\n') : source;
  let result = '';
  let opening = '';
  let hiddenDepth = 0;

  function text(piece: string): void {
    if (hiddenDepth === 0) result += escapeHtml(piece).replaceAll('\r', '&#13;');
  }

  function tag(name: string, before: string, after: string, depthChange: number): void {
    if (preserved.has(name) && !NEVER_KEPT.has(name)) result += hiddenDepth === 0 ? before + name + after : '';
    else if (HIDDEN.has(name)) hiddenDepth = Math.max(0, hiddenDepth + depthChange);
  }

  const tokenizer = new (htmlParser().Tokenizer)(
    { recognizeSelfClosing: true },
    {
      ontext: (start, end) => text(html.slice(start, end)),
      ontextentity: (code) => text(String.fromCodePoint(code)),
      onopentagname: (start, end) => (opening = html.slice(start, end).toLowerCase()),
      onopentagend: () => tag(opening, '<', '>', 1),
      onselfclosingtag: () => tag(opening, '<', '/>', 0),
      onclosetag: (start, end) => tag(html.slice(start, end).toLowerCase(), '</', '>', -1),
      onattribdata: ignore,
      onattribend: ignore,
      onattribentity: ignore,
      onattribname: ignore,
      oncdata: ignore,
      oncomment: ignore,
      ondeclaration: ignore,
      onend: ignore,
      onprocessinginstruction: ignore,
    },
  );
  tokenizer.write(html);
  tokenizer.end();
  return result;
}
