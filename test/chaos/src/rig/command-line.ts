import { fileURLToPath } from 'node:url';

export const HOOKBUS = fileURLToPath(new URL('../../../../services/cli/bin/hookbus.js', import.meta.url));

/** Nothing of the shell's may send a command to another NATS, model or collector. */
export function environmentFor(folder: string, ports: readonly number[]): NodeJS.ProcessEnv {
  return { HOME: folder, NATS_URL: ports.map((port) => `127.0.0.1:${port}`).join() };
}
