import { execFileSync } from 'node:child_process';

/** Tests that start `dredge` run what users run, so it must not be stale. */
export default function build() {
  execFileSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit' });
}
