/** A certificate that vouches for itself (RFC 5280, section 4.1). Node can read certificates but cannot make one. */
import { generateKeyPairSync, randomBytes, sign, X509Certificate } from 'node:crypto';

const [INTEGER, BIT_STRING, OBJECT_ID, UTF8_STRING, UTC_TIME, GENERALIZED_TIME, SEQUENCE, SET] = [
  2, 3, 6, 12, 23, 24, 48, 49,
];
const ECDSA_WITH_SHA256 = '2a8648ce3d040302';
const COMMON_NAME = '550403';

export function selfSignedIdentity(): { cert: string; key: string } {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const algorithm = der(SEQUENCE, der(OBJECT_ID, Buffer.from(ECDSA_WITH_SHA256, 'hex')));
  const commonName = der(
    SEQUENCE,
    der(OBJECT_ID, Buffer.from(COMMON_NAME, 'hex')),
    der(UTF8_STRING, Buffer.from('tiffin')),
  );
  const name = der(SEQUENCE, der(SET, commonName));
  const always = der(
    SEQUENCE,
    der(UTC_TIME, Buffer.from('000101000000Z')),
    der(GENERALIZED_TIME, Buffer.from('99991231235959Z')),
  );
  const serial = der(INTEGER, Buffer.of(1), randomBytes(15));
  const body = der(SEQUENCE, serial, algorithm, name, always, name, publicKey.export({ type: 'spki', format: 'der' }));
  const signature = der(BIT_STRING, Buffer.of(0), sign('sha256', body, privateKey));
  return {
    cert: new X509Certificate(der(SEQUENCE, body, algorithm, signature)).toString(),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}

function der(tag: number, ...content: Buffer[]): Buffer {
  const size = content.reduce((sum, part) => sum + part.length, 0);
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.of(tag, ...length), ...content]);
}
