import { readFileSync, realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createJiti } from 'jiti';

/** Polling by name sees what watchers of a file miss: a save by rename, or from outside a container. */
const POLL_MS = 150;
const LOCAL_IMPORT = /\b(?:from|import|require)\s*\(?\s*['"`]([.#/][^'"`\n]*)['"`]/g;

/** Calls back after the file, or a local one that it imports, has been saved. Returns a function that stops it. */
export function watchSources(file: string, onSave: () => void): () => void {
  let sources = sourcesOf(file);
  let seen = stampOf(sources.paths);
  let isChanging = false;
  const timer = setInterval(() => {
    // What was not found may have been made since.
    if (!sources.isComplete) sources = sourcesOf(file);
    const stamp = stampOf(sources.paths);
    if (stamp !== seen) {
      sources = sourcesOf(file);
      seen = stampOf(sources.paths);
      isChanging = true;
    } else if (isChanging) {
      // A whole poll without a change, so the editor has finished.
      isChanging = false;
      onSave();
    }
  }, POLL_MS);
  return () => clearInterval(timer);
}

/** Read from the text, so that it also works for a file that doesn't load. */
function sourcesOf(file: string): { paths: readonly string[]; isComplete: boolean } {
  const paths = new Set([resolve(file)]);
  let isComplete = true;
  for (const path of paths) {
    for (const imported of importsOf(path)) {
      if (imported === undefined) isComplete = false;
      else if (!imported.includes('node_modules')) paths.add(imported);
    }
  }
  return { paths: [...paths], isComplete };
}

function importsOf(path: string): (string | undefined)[] {
  try {
    const resolver = createJiti(realpathSync(path), { fsCache: false });
    return [...readFileSync(path, 'utf8').matchAll(LOCAL_IMPORT)].map(([, specifier = '']) => {
      const url = resolver.esmResolve(specifier, { try: true });
      return url && fileURLToPath(url);
    });
  } catch {
    return [undefined];
  }
}

function stampOf(paths: readonly string[]): string {
  return paths
    .map((path) => {
      try {
        const { ino, size, mtimeMs } = statSync(path);
        return `${path} ${ino} ${size} ${mtimeMs}`;
      } catch {
        return `${path} is gone`;
      }
    })
    .join('\n');
}
