import { fileURLToPath } from 'node:url';
import { findExecutable } from '../../libs/local/src/executable.js';

const TOOLS_DIR = fileURLToPath(new URL('../../.cache/tools/bin', import.meta.url));

/** The path of a program that the system tests need: from the PATH, else from the repository's own tools. */
export function findTool(name: string): string {
  const path = findExecutable(name, [TOOLS_DIR]);
  if (path) return path;
  throw new Error(
    `${name} is not on the PATH or in .cache/tools/bin. In the repository's root, run .ci/install-tools.`,
  );
}
