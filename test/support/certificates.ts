/** A throwaway authority, with a certificate for a loopback server and one for a client. Needs the openssl program. */
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Call `remove` when done. Each call makes an authority of its own, so a second one serves as a stranger. */
export function makeCertificates() {
  const folder = mkdtempSync(join(tmpdir(), 'tiffin-certificates-'));
  // A server that starts as root may read these as another user.
  chmodSync(folder, 0o755);

  function issue(name: string, commonName: string, extra: string[]) {
    const [certFile, keyFile] = [join(folder, `${name}.pem`), join(folder, `${name}.key`)];
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' ');
    execFileSync(
      'openssl',
      [...request, '-subj', `/CN=${commonName}`, '-out', certFile, '-keyout', keyFile, ...extra],
      {
        stdio: 'pipe',
      },
    );
    chmodSync(keyFile, 0o644);
    return { certFile, keyFile, cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
  }

  const ca = issue('ca', 'Tiffin test authority', []);
  const signed = ['-CA', ca.certFile, '-CAkey', ca.keyFile, '-addext', 'basicConstraints=critical,CA:FALSE'];
  return {
    ca,
    server: issue('server', 'localhost', [...signed, '-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1']),
    client: issue('client', 'client', signed),
    remove: () => rmSync(folder, { recursive: true, force: true }),
  };
}

export type Certificates = ReturnType<typeof makeCertificates>;
