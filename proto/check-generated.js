// Fails if src/ is not what the .proto files generate.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const scratch = mkdtempSync(join(tmpdir(), 'hookbus-proto-'));
try {
  execFileSync('buf', ['generate', '--output', scratch], { stdio: 'inherit' });
  if (
    spawnSync('git', ['diff', '--no-index', '--stat', 'src', join(scratch, 'src')], { stdio: 'inherit' }).status !== 0
  ) {
    console.error('The generated code is out of date. Run "npm run generate -w proto".');
    process.exitCode = 1;
  }
} finally {
  rmSync(scratch, { recursive: true });
}
