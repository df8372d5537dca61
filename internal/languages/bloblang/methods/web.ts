import { describeError } from '../../../core/base/errors.ts';
import { Failure, orThrow, prefixing } from '../failure.ts';
import { escapeHtml, stripHtml, unescapeHtml } from '../formats/html.ts';
import { slugMaker } from '../formats/slug.ts';
import { escapeQuery, parseForm, parseUrl, unescapeQuery } from '../formats/url.ts';
import { kind, readAll } from '../kinds.ts';
import { quote } from '../quoting.ts';
import { defineMethod, optional, param, type MethodFamily } from '../table.ts';
import { editText } from '../text.ts';

/** A URL as an error may show it: with no user or password, and no fragment. */
function withoutSecrets(url: string): string {
  const [start, end] = [url.indexOf('//'), url.lastIndexOf('@')];
  return (start >= 0 && end > start ? `${url.slice(0, start)}//***${url.slice(end)}` : url).split('#', 1)[0]!;
}

export const webMethods: MethodFamily = {
  title: 'URLs and HTML',
  entries: [
    defineMethod({
      name: 'parse_url',
      summary:
        'The parts of a URL, which may be relative. `user` is there only if the URL has one, and `raw_path` and `raw_fragment` are empty unless their escapes are unusual.',
      target: kind.string,
      examples: [
        [
          'root = this.url.parse_url().with("host", "path", "raw_query", "user")',
          '{"url":"https://ana@example.com:8443/a%20b?n=1"}',
          '{"host":"example.com:8443","path":"/a b","raw_query":"n=1","user":{"name":"ana"}}',
        ],
      ],
      run(text) {
        try {
          return parseUrl(text);
        } catch (error) {
          return new Failure(`parse ${quote(withoutSecrets(text))}: ${describeError(error)}`);
        }
      },
    }),
    defineMethod({
      name: 'parse_form_url_encoded',
      summary: 'Reads a query string or a posted form. The values of a repeated name make an array.',
      target: kind.string,
      bareErrors: true,
      examples: [
        ['root = content().parse_form_url_encoded()', 'site=Le+Mans&tag=a&tag=b', '{"site":"Le Mans","tag":["a","b"]}'],
      ],
      run: prefixing('failed to parse value as url-encoded data', parseForm),
    }),
    defineMethod({
      name: 'escape_url_query',
      summary: 'Escapes a string for the query of a URL.',
      target: kind.stringOrBytes,
      examples: [['root = this.q.escape_url_query()', '{"q":"5 °C & up"}', '5+%C2%B0C+%26+up']],
      run: escapeQuery,
    }),
    defineMethod({
      name: 'unescape_url_query',
      summary: 'Undoes `escape_url_query`. The result is bytes if it is not UTF-8.',
      target: kind.stringOrBytes,
      examples: [['root = this.q.unescape_url_query()', '{"q":"5+%C2%B0C"}', '5 °C']],
      run: (text) => unescapeQuery(text.toString()),
    }),
    defineMethod({
      name: 'slug',
      summary: 'A string as lower-case ASCII words joined by hyphens.',
      target: kind.string,
      bareErrors: true,
      params: [param.string('lang', 'A language code, which decides how `&`, `@` and some letters are spelt.', 'en')],
      examples: [['root = this.title.slug("de")', '{"title":"Öl & Gas, Süd"}', 'oel-und-gas-sued']],
      prepare: slugMaker,
    }),
    defineMethod({
      name: 'escape_html',
      summary: 'Writes `<`, `>`, `&` and both quotes as HTML entities.',
      target: kind.stringOrBytes,
      examples: [['root = this.note.escape_html()', '{"note":"t < 5"}', 't &lt; 5']],
      run: (text) => escapeHtml(text.toString()),
    }),
    defineMethod({
      name: 'unescape_html',
      summary: 'Replaces named and numbered HTML entities with their characters.',
      target: kind.stringOrBytes,
      examples: [['root = this.note.unescape_html()', '{"note":"5&deg;C &#60; t"}', '5°C < t']],
      run: (text) => unescapeHtml(text.toString()),
    }),
    defineMethod({
      name: 'strip_html',
      summary: 'Removes tags, comments, scripts and styles. The text that is left is escaped as HTML.',
      target: kind.stringOrBytes,
      params: [
        optional(
          param.array(
            'preserve',
            'Elements to keep, without their attributes. Those that need attributes or run code are never kept.',
          ),
        ),
      ],
      examples: [['root = this.body.strip_html(["b"])', '{"body":"<p>Pump <b id=\\"x\\">4</b></p>"}', 'Pump <b>4</b>']],
      prepare(elements = []) {
        const names = orThrow(readAll(kind.string, elements, (index) => `invalid arg at index ${index}`));
        const preserved = new Set(names.map((name) => name.toLowerCase()));
        return (html) => editText(html, (text) => stripHtml(text, preserved));
      },
    }),
  ],
};
