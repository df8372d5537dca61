import { readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { describeError } from '../../../core/base/errors.ts';
import { Failure } from '../failure.ts';
import { parseJsonWithFloats } from '../methods/json.ts';
import { defineFunction, param, type FunctionDefinition, type FunctionFamily, type Site } from '../table.ts';

const pathParam = param.string('path', 'The path of the file.');
const noCache = param.bool('no_cache', 'Read it again at each call.', false);

function fileFunction(name: string, summary: string, locate: (path: string, site: Site) => string): FunctionDefinition {
  return defineFunction({
    name,
    summary,
    params: [pathParam, noCache],
    impure: 'varies',
    external: true,
    constant: (_, fresh) => !fresh,
    examples: [[`root.site = ${name}("site.json").parse_json().name`]],
    prepare(written, fresh) {
      const path = locate(written, this);
      const content = fresh ? undefined : readFileSync(path);
      return () => content ?? readFileSync(path);
    },
  });
}

export const hostFunctions: FunctionFamily = {
  title: 'The host',
  entries: [
    defineFunction({
      name: 'env',
      summary: 'An environment variable, or null if it is not set.',
      params: [param.string('name', 'Its name.'), noCache],
      impure: 'varies',
      external: true,
      constant: (_, fresh) => !fresh,
      examples: [['root.region = env("SITE_REGION") | "eu"']],
      run: (_, name) => (Object.hasOwn(process.env, name) ? process.env[name]! : null),
    }),
    defineFunction({
      name: 'hostname',
      summary: 'The name of this machine.',
      impure: 'varies',
      external: true,
      constant: () => true,
      examples: [['root.host = hostname()']],
      run: () => hostname(),
    }),
    fileFunction('file', 'The bytes of a file. A relative path starts from the working folder.', (path) =>
      resolve(path),
    ),
    fileFunction(
      'file_rel',
      'As `file`, but in an imported file a relative path starts from its folder.',
      (path, { folder }) => resolve(folder, path),
    ),
    defineFunction({
      name: 'file_rel_json',
      summary: 'As `file_rel`, read as JSON.',
      params: [pathParam],
      impure: 'varies',
      external: true,
      constant: () => true,
      examples: [['root.site = file_rel_json("site.json").name']],
      prepare(path) {
        const text = new TextDecoder().decode(readFileSync(resolve(this.folder, path)));
        try {
          const document = parseJsonWithFloats(text);
          return () => document;
        } catch (error) {
          throw new Failure(`failed to parse JSON from ${path}: ${describeError(error)}`);
        }
      },
    }),
  ],
};
