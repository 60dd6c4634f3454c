import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { closeSync, existsSync, openSync, readFileSync, readSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { PACKAGE_ROOT } from 'hookbus/internal/manifest';
import { COMPILED_FILES } from '../load-module.js';
import type { FileRead } from './file-reads.js';
import { importsOf, isCode, isInstalled } from './imports.js';

/** What differs from one host or pod to the next, and would make each replica a release of its own. */
const HOST_FILES = /^\/(proc|sys|dev|(var\/)?run\/secrets)\/|^\/etc\/(hostname|hosts|machine-id|resolv\.conf)$/;

/** A larger file, such as a model's weights, is read in pieces, as it may not fit a buffer. */
const MAX_TEXT_BYTES = 64 * 2 ** 20;

const JITI = `${sep}node_modules${sep}jiti${sep}`;

/**
 * A digest of what a worker's file is made of: the user's own files that it imports or reads as it loads, and the
 * versions of the packages that they import. Paths, times and line endings are left out. `own` are the reads that
 * were made while this file loaded, and `earlier` those of the files before it, with which it may share modules.
 */
export function contentsOf(file: string, own: readonly FileRead[], earlier: readonly FileRead[]): string {
  const entry = realpathSync(file);
  const modules = new Set(importsOf([entry]).files);
  const shared = earlier.filter(
    ({ callers }) => callers.some((caller) => modules.has(caller)) && !isModuleLoad(callers),
  );
  const project = projectOf(entry);
  const read = [...shared, ...own].filter((one) => isUsersOwn(one, project)).map(({ path }) => realpathSync(path));
  const { files, packages } = importsOf([...modules, ...read]);
  return digestOf(files, packages);
}

export function digestOf(files: readonly string[], packages: readonly string[]): string {
  const hash = createHash('sha256').update(packages.join(' '));
  for (const path of files) hash.update(digestOfFile(path));
  return hash.digest('hex');
}

function digestOfFile(path: string): Buffer {
  const hash = createHash('sha256');
  if (statSync(path).size <= MAX_TEXT_BYTES) return hash.update(withPlainLineEnds(readFileSync(path))).digest();
  const descriptor = openSync(path, 'r');
  const piece = Buffer.allocUnsafe(2 ** 20);
  for (let size = readSync(descriptor, piece); size > 0; size = readSync(descriptor, piece)) {
    hash.update(piece.subarray(0, size));
  }
  closeSync(descriptor);
  return hash.digest();
}

export function isHostFile(path: string): boolean {
  return HOST_FILES.test(path);
}

function isUsersOwn({ path, callers }: FileRead, project: string): boolean {
  if (isHostFile(path) || isBuiltHookbus(path) || path.startsWith(COMPILED_FILES)) return false;
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  const isInProject = path.startsWith(project) && !isInstalled(path.slice(project.length - 1));
  const isInPackage = isInstalled(path) && !isInProject;
  // A module whose name is computed shows only here. The loader also reads package.json files.
  if (isModuleLoad(callers)) return !isInPackage && (isCode(path) || isDataModule(path));
  const [caller] = callers;
  if (isInProject) return true;
  // A package's code counts by its version. A policy that a package ships is the user's choice of rules.
  const isAskedFor = caller !== undefined && (!isInstalled(caller) || isBuiltHookbus(caller));
  return isAskedFor && !(isInPackage && (isCode(path) || basename(path) === 'package.json'));
}

function isModuleLoad([caller = '']: readonly string[]): boolean {
  return caller.includes(JITI);
}

function isDataModule(path: string): boolean {
  return path.endsWith('.json') && basename(path) !== 'package.json';
}

function isBuiltHookbus(path: string): boolean {
  const inside = path.startsWith(PACKAGE_ROOT + sep) ? path.slice(PACKAGE_ROOT.length) : '';
  return /^[\\/](proto|libs[\\/][\w-]+|services[\\/](agent|cli))[\\/]dist[\\/]|^[\\/]package\.json$/.test(inside);
}

/** The nearest folder with a package.json, or else the file's own, with a separator at its end. */
function projectOf(entry: string): string {
  for (let folder = dirname(entry); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, 'package.json'))) return folder + sep;
  }
  return join(dirname(entry), sep);
}

function withPlainLineEnds(bytes: Buffer): Buffer | string {
  return isUtf8(bytes) ? new TextDecoder().decode(bytes).replaceAll('\r\n', '\n') : bytes;
}
