import { join } from 'node:path';
import { executableName } from '../executable.js';
import type { ServerSource } from './fetch-server.js';
import { runProgram } from './run-program.js';
import { CURRENT_VERSION } from './server-version.js';

const BUILD_TIMEOUT_MS = 15 * 60_000;

/** Builds the current release from its source, which Go checks against its checksum database. */
export const goInstall: ServerSource = {
  name: 'a build with Go',
  async download(dir) {
    // The program is for this machine, whatever the user's shell builds for, and needs no C compiler.
    const env = { GOBIN: dir, GOOS: '', GOARCH: '', CGO_ENABLED: '0' };
    const module = `github.com/nats-io/nats-server/v2@v${CURRENT_VERSION}`;
    await runProgram('go', ['install', module], { cwd: dir, env, timeoutMs: BUILD_TIMEOUT_MS });
    return join(dir, executableName('nats-server'));
  },
};
