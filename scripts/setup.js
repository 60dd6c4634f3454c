// Takes a fresh clone to a built one. It has no dependencies, and keeps to syntax that an old Node can parse, so that
// an old Node gets as far as the advice.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

if (!isSupported(process.versions.node)) {
  fail(`hookbus needs Node 20.19+, 22.12+ or 24, and this is ${process.version}. Get one from https://nodejs.org.`);
}
if (!isInstalled()) {
  console.error('Installing dependencies…');
  // Without scripts, or "prepare" would build too, and a type error would read as a failed install.
  const install = 'npm ci --include=dev --include=optional --ignore-scripts --no-audit --no-fund --loglevel=error';
  // Through a shell, because on Windows npm is a batch file.
  check(spawnSync(install, { shell: true }), '"npm ci" failed. Fix the cause above, then try again.');
}
check(
  spawnSync(process.execPath, ['node_modules/typescript/bin/tsc', '-b']),
  'The build failed. Fix the errors above, then try again.',
);
check(spawnSync(process.execPath, ['services/console/bundle.js']), "The console's page failed to build.");

function isSupported(version) {
  const [major, minor] = version.split('.').map(Number);
  return (major === 20 && minor >= 19) || (major === 22 && minor >= 12) || major > 22;
}

/** Goes by npm's own record of what it installed, so an "npm install" run by hand counts too. */
function isInstalled() {
  const record = 'node_modules/.package-lock.json';
  if (!existsSync(record)) return false;
  const installed = packagesIn(record);
  return Object.entries(packagesIn('package-lock.json'))
    .filter(([path]) => path.includes('node_modules/'))
    .every(([path, wanted]) => (path in installed ? installed[path].version === wanted.version : wanted.optional));
}

function packagesIn(lockFile) {
  try {
    return JSON.parse(readFileSync(lockFile, 'utf8')).packages;
  } catch (error) {
    return fail(`${lockFile} can't be read (${error.message}). Run "npm install" to write it again.`);
  }
}

function check({ status, error, stdout, stderr }, advice) {
  if (status !== 0) fail(`${error ? `${error.message}\n` : `${stdout}${stderr}`}${advice}`);
}

function fail(message) {
  console.error(message);
  process.exit(1);
}
