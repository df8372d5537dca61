/**
 * Runs the bundle of the same name beside it, from the bytecode that the build stored. That halves the time to start.
 * If another V8 made the bytecode, or V8's flags have changed, V8 ignores it and compiles the source.
 */
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';

type Bundle = (...scope: [NodeJS.Module, NodeJS.Require, string, (url: string) => Promise<unknown>]) => void;

const filename = __filename.replace(/\.cjs$/, '.bundle.js');
const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData: readFileSync(`${filename}.v8`) });
(script.runInThisContext() as Bundle)(module, require, pathToFileURL(filename).href, (url) => import(url));
