import { execFileSync } from 'node:child_process';

/** Tests run the built program and its workers, so they must never see a stale build. */
export default function build() {
  execFileSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit' });
}
