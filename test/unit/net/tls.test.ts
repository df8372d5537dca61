import { createPrivateKey } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { connect, createServer } from 'node:tls';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { tlsField, tlsOptions } from '../../../internal/runtime/net/tls.ts';
import { makeCertificates } from '../../support/certificates.ts';

const { ca, server, client, remove } = makeCertificates();
afterAll(remove);

const optionsOf = (settings: object) => tlsOptions(tlsField.parse({ enabled: true, ...settings }));

/** The name on the certificate that the server saw. */
async function handshake(settings: object) {
  const listener = createServer({ ...server, ca: ca.cert, requestCert: true, rejectUnauthorized: false }, (socket) =>
    socket.end(socket.authorized ? String(socket.getPeerCertificate().subject.CN) : 'nobody'),
  ).listen(0, '127.0.0.1');
  onTestFinished(() => void listener.close());
  await once(listener, 'listening');
  const socket = connect({ host: '127.0.0.1', port: (listener.address() as AddressInfo).port, ...optionsOf(settings) });
  return String(await once(socket, 'data'));
}

test('an unknown authority is refused unless it is trusted or checks are off', async () => {
  await expect(handshake({})).rejects.toThrow(/certificate/);
  expect(await handshake({ root_cas: ca.cert })).toBe('nobody');
  expect(await handshake({ root_cas_file: ca.certFile })).toBe('nobody');
  expect(await handshake({ skip_cert_verify: true })).toBe('nobody');
});

test('a client certificate comes from files, or from text with an encrypted key', async () => {
  const key = createPrivateKey(client.key).export({
    type: 'pkcs8',
    format: 'pem',
    cipher: 'aes-256-cbc',
    passphrase: 'p',
  });
  for (const own of [
    { cert_file: client.certFile, key_file: client.keyFile },
    { cert: client.cert, key, password: 'p' },
  ]) {
    expect(await handshake({ root_cas: ca.cert, client_certs: [own] })).toBe('client');
  }
  expect(() => optionsOf({ client_certs: [{ cert: client.cert, key, password: 'q' }] })).toThrow(/password is wrong/);
});

test('settings that cannot work name their cause', () => {
  expect(tlsOptions(tlsField.parse(undefined))).toBeUndefined();
  expect(() => optionsOf({ root_cas: 'x', root_cas_file: 'y' })).toThrow(/either root_cas or/);
  expect(() => optionsOf({ client_certs: [{ cert: 'x' }] })).toThrow(/either cert and key/);
  expect(() => optionsOf({ root_cas_file: `${ca.certFile}.missing` })).toThrow(/ENOENT/);
  expect(() => optionsOf({ root_cas_file: ca.keyFile })).toThrow(/holds no PEM certificate/);
});
