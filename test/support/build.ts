import { execFileSync } from 'node:child_process';

/** Tests run the built program and its workers, so they must never see a stale build. */
export default function build() {
  // Node reads every certificate in it at each start, and the tests start it hundreds of times.
  process.env.TIFFIN_REGISTRY_CERTS = process.env.NODE_EXTRA_CA_CERTS ?? '';
  delete process.env.NODE_EXTRA_CA_CERTS;
  execFileSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit' });
}
