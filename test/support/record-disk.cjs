/** Preloaded into Tiffin: appends what the store does to its files to the file that DISK_TRACE names, as JSON lines. */
const fs = require('node:fs');
const paths = require('node:path');
const { isMainThread } = require('node:worker_threads');

if (!isMainThread) {
  const real = { ...fs };
  const trace = real.openSync(process.env.DISK_TRACE, 'a');
  const note = (event) => real.writeSync(trace, `${JSON.stringify(event)}\n`);
  const storeFile = (path) => /^buffer\.db(-wal|-journal)?$/.exec(paths.basename(String(path)))?.[0];
  const files = new Map();

  fs.openSync = (path, ...rest) => {
    const [file, existed] = [storeFile(path), real.existsSync(path)];
    const descriptor = real.openSync(path, ...rest);
    files.set(descriptor, file);
    if (file && !existed) note({ create: file });
    return descriptor;
  };
  fs.writeSync = (descriptor, bytes, offset, length, at) => {
    const file = files.get(descriptor);
    if (file) note({ file, at, bytes: Buffer.from(bytes.subarray(offset, offset + length)).toString('base64') });
    return real.writeSync(descriptor, bytes, offset, length, at);
  };
  fs.ftruncateSync = (descriptor, size) => {
    if (files.get(descriptor)) note({ file: files.get(descriptor), size });
    real.ftruncateSync(descriptor, size);
  };
  fs.fsyncSync = (descriptor) => {
    real.fsyncSync(descriptor);
    if (files.get(descriptor)) note({ sync: files.get(descriptor) });
  };
  fs.unlinkSync = (path) => {
    real.unlinkSync(path);
    if (storeFile(path)) note({ unlink: storeFile(path) });
  };

  const { open } = fs.promises;
  fs.promises.open = async (...args) => {
    const handle = await open(...args);
    const sync = handle.sync.bind(handle);
    if ((await handle.stat()).isDirectory()) handle.sync = () => sync().then(() => note({ syncFolder: true }));
    return handle;
  };
  require('node:module').syncBuiltinESMExports();
}
