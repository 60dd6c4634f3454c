import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Enough frames to reach the module whose loading led to a read. */
const STACK_DEPTH = 50;

export interface FileRead {
  readonly path: string;
  /** The files of the functions that led to it, the nearest first, without Node's own. */
  readonly callers: readonly string[];
}

const READERS = [
  [fs, 'readFileSync'],
  [fs, 'readFile'],
  [fs, 'createReadStream'],
  [fs, 'open'],
  [fs, 'openSync'],
  [fs.promises, 'open'],
  [fs.promises, 'readFile'],
] as const;

/** Notes the files that are read while `load` runs. Nothing else can tell that a guard's rules come from a file. */
export async function noteFileReads<T>(load: () => Promise<T>): Promise<{ loaded: T; reads: FileRead[] }> {
  const reads: FileRead[] = [];
  let isLoading = true;
  // Some of these functions call others.
  let isInside = false;
  const restorers = READERS.map(([module, name]) => {
    const owner = module as Record<string, unknown>;
    const original = owner[name] as (...args: unknown[]) => unknown;
    // A module may keep this function for good.
    const noting = (...args: unknown[]) => {
      if (!isLoading || isInside) return original(...args);
      const path = name.startsWith('open') && !opensToRead(args[1]) ? undefined : pathOf(args[0]);
      if (path !== undefined) reads.push({ path, callers: callersOf(noting) });
      isInside = true;
      try {
        return original(...args);
      } finally {
        isInside = false;
      }
    };
    // `promisify` finds its hints there.
    owner[name] = Object.setPrototypeOf(noting, original) as unknown;
    return () => {
      if (owner[name] === noting) owner[name] = original;
    };
  });
  syncBuiltinESMExports();
  try {
    return { loaded: await load(), reads };
  } finally {
    isLoading = false;
    for (const restore of restorers) restore();
    syncBuiltinESMExports();
  }
}

function opensToRead(flags: unknown): boolean {
  return typeof flags === 'function' || (flags ?? 'r') === 'r' || flags === fs.constants.O_RDONLY;
}

function pathOf(file: unknown): string | undefined {
  if (file instanceof URL) return file.protocol === 'file:' ? fileURLToPath(file) : undefined;
  return typeof file === 'string' ? resolve(file) : undefined;
}

function callersOf(callee: (...args: never[]) => unknown): string[] {
  // oxlint-disable-next-line typescript/unbound-method -- It is only put back.
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder: { stack?: NodeJS.CallSite[] } = {};
  Object.assign(Error, { prepareStackTrace: (_: Error, sites: unknown) => sites, stackTraceLimit: STACK_DEPTH });
  Error.captureStackTrace(holder, callee);
  const sites = holder.stack ?? [];
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return sites
    .flatMap((site) => site.getFileName() ?? [])
    .filter((name) => !name.startsWith('node:'))
    .map((name) => (name.startsWith('file:') ? fileURLToPath(name) : name));
}
