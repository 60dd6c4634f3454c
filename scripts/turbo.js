// Runs turbo with the variables that it needs, which an npm script can't set on Windows.
import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';

const env = {
  ...process.env,
  TURBO_TELEMETRY_DISABLED: '1',
  // turbo.json makes this part of every key in the cache, so a result from one Node never stands in for another's.
  TOOLCHAIN: `${process.version} ${process.platform} ${process.arch}`,
};
const turbo = createRequire(import.meta.url).resolve('turbo/bin/turbo');
const { status } = spawnSync(process.execPath, [turbo, 'run', ...process.argv.slice(2)], { env, stdio: 'inherit' });
process.exit(status ?? 1);
