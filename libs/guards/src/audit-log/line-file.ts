import { closeSync, constants, fchmodSync, fstatSync, openSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { dirname } from 'node:path';

const OWNER_ONLY = 0o600;
const NEWLINE = 0x0a;

/** Makes the file if need be, and closes it to others. Throws unless lines can be appended to it. */
export function prepareLineFile(path: string): void {
  const descriptor = openSync(path, 'a+', OWNER_ONLY);
  try {
    if (!fstatSync(descriptor).isFile()) throw new Error('it is not a regular file');
    fchmodSync(descriptor, OWNER_ONLY);
  } finally {
    closeSync(descriptor);
  }
}

/** Resolves once the line is on disk. It opens the file anew each time, so that rotating it needs no signal. */
export async function appendLine(path: string, line: string): Promise<void> {
  const file = await open(path, 'a+', OWNER_ONLY);
  try {
    const { size, mode } = await file.stat();
    if ((mode & 0o777) !== OWNER_ONLY) await file.chmod(OWNER_ONLY);
    const bytes = Buffer.from(`${(await endsMidLine(file, size)) ? '\n' : ''}${line}\n`);
    // One write, so that no other process's line lands inside it.
    const { bytesWritten } = await file.write(bytes);
    if (bytesWritten < bytes.length) throw new Error('only part of a line was written');
    await file.datasync();
    if (size === 0) await syncFolder(dirname(path));
  } finally {
    await file.close();
  }
}

/** A crash or a full disk can leave half a line, which must not swallow the next. */
async function endsMidLine(file: FileHandle, size: number): Promise<boolean> {
  if (size === 0) return false;
  const { buffer } = await file.read(Buffer.alloc(1), 0, 1, size - 1);
  return buffer[0] !== NEWLINE;
}

/** A new file outlasts a power cut only once its folder is on disk too. Windows has no such call. */
async function syncFolder(path: string): Promise<void> {
  if (process.platform === 'win32') return;
  const folder = await open(path, constants.O_RDONLY);
  await folder.sync().finally(() => folder.close());
}
