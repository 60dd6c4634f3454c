import { realpathSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { join, posix, resolve } from 'node:path';
import { SetupError } from 'hookbus';
import { manifest } from 'hookbus/internal/manifest';
import { createJiti } from 'jiti';
import { compileInThread } from './compile-in-thread.js';
import { explainLoadError } from './load-error.js';

/** With a second copy of the tracing API, a tracer that a file gets as it loads would never record. */
const SHARED = [...Object.keys(manifest.exports).map((entry) => posix.join('hookbus', entry)), '@opentelemetry/api'];

/** jiti's default is under the shared temporary directory, where another user could plant code. */
export const COMPILED_FILES = resolve(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'hookbus', 'jiti');

const require = createRequire(import.meta.url);

const jiti = createJiti(import.meta.url, {
  // Getters, so that a worker doesn't load the agent, the models and gRPC.
  virtualModules: Object.defineProperties(
    {},
    Object.fromEntries(SHARED.map((name) => [name, { get: (): unknown => require(name) }])),
  ),
  transform: compileInThread,
  fsCache: COMPILED_FILES,
});

/**
 * Runs a user's TypeScript or JavaScript file, and resolves with its default export, or with all its exports if it has
 * none. The file gets this copy of hookbus, wherever it is. Await any `import('hookbus/…')` first: Node can't
 * `require` a module that it is still importing.
 */
export async function loadDefaultExport(file: string): Promise<unknown> {
  const source = await readSource(file);
  const filename = realpathSync(file);
  try {
    // Left to itself, jiti gives JavaScript to Node, which knows nothing of the shared modules.
    const loading = jiti.evalModule(source, { filename, async: true, forceTranspile: true });
    return ((await unlessStuck(loading)) as { default?: unknown } | undefined)?.default;
  } catch (cause) {
    throw new SetupError(explainLoadError(file, cause), { cause });
  }
}

export function readSource(file: string, kind = 'a TypeScript or JavaScript'): Promise<string> {
  return readFile(file, 'utf8').catch((cause: NodeJS.ErrnoException) => {
    const problem = { ENOENT: 'there is no such file', EISDIR: 'it is a directory' }[cause.code ?? ''] ?? cause.message;
    throw new SetupError(`Can't load ${file}: ${problem}. Give the path of ${kind} file.`, {
      cause,
    });
  });
}

/** Node exits without a word when all that is left is a promise that nothing will settle. */
function unlessStuck(loading: unknown): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const onStuck = () => reject(new Error('it awaits something that never happens'));
    process.once('beforeExit', onStuck);
    void Promise.resolve(loading)
      .then(resolve, reject)
      .finally(() => process.off('beforeExit', onStuck));
  });
}
