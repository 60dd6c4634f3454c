import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';

/** The files of a server's store that hold this text. */
export async function filesWith(text: string, { storeDir }: { storeDir: string }): Promise<string[]> {
  const found: string[] = [];
  for (const name of await readdir(storeDir, { recursive: true })) {
    // Folders can't be read, and the server may remove a file at any time.
    const content = await readFile(join(storeDir, name)).catch(() => undefined);
    if (content?.includes(text)) found.push(name);
  }
  return found;
}
