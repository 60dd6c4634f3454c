import { readFile } from 'node:fs/promises';
import { SetupError } from 'hookbus';

/** The error leaves out the path, in case the secret itself was given in its place. */
export function readSecret(what: string, file: string): Promise<string> {
  return readFile(file, 'utf8').catch(({ code }: NodeJS.ErrnoException) => {
    throw new SetupError(`Can't read ${what} (${code}). Give the path of a file that this user may read.`);
  });
}
