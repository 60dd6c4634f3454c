import { statSync } from 'node:fs';
import { sourcesOf } from 'hookbus/internal/loader/imports';

/** Polling by name sees what watchers of a file miss: a save by rename, or from outside a container. */
const POLL_MS = 150;

/** Calls back after the file, or a local one that it imports, has been saved. Returns a function that stops it. */
export function watchSources(file: string, onSave: () => void, python?: string): () => void {
  let sources = sourcesOf(file, python);
  let seen = stampOf(sources.files);
  let isChanging = false;
  const timer = setInterval(() => {
    // What was not found may have been made since.
    if (!sources.isComplete) sources = sourcesOf(file, python);
    const stamp = stampOf(sources.files);
    if (stamp !== seen) {
      sources = sourcesOf(file, python);
      seen = stampOf(sources.files);
      isChanging = true;
    } else if (isChanging) {
      // A whole poll without a change, so the editor has finished.
      isChanging = false;
      onSave();
    }
  }, POLL_MS);
  return () => clearInterval(timer);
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
