import { runProgram } from './run-program.js';

/** The release that hookbus fetches and is tested on. The images in deploy/ follow it. */
export const CURRENT_VERSION = '2.15.3';

/** Such as "2.15.3". A program that doesn't run, or doesn't name a version, has none. */
export async function versionOf(binary: string): Promise<string | undefined> {
  const output = await runProgram(binary, ['--version'], { timeoutMs: 10_000 }).catch(() => '');
  return /\bv(\d+\.\d+\.\d+)/.exec(output)?.[1];
}

/** Negative when `a` is the older one. */
export function compareVersions(a: string, b: string): number {
  return a.localeCompare(b, 'en', { numeric: true });
}
