import { readFile } from 'node:fs/promises';
import { credsAuthenticator, nkeyAuthenticator, nkeys } from '@nats-io/transport-node';
import { SetupError } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import { ROLES, type Role } from './account-layout.js';
import type { ConnectOptions } from './connect-options.js';

/** A credentials file is NATS's own, with a JWT and a seed, or one from `hookbus nats-config`, with a role and a seed. */

export type Credentials = Pick<ConnectOptions, 'authenticator' | 'role' | 'namespace'>;

/** Resolves with options for any of the functions that connect. */
export async function readCredentials(file: string): Promise<Credentials> {
  const text = await readFile(file, 'utf8').catch((cause: unknown) => {
    const reason = toErrorInfo(cause).message.split(',')[0];
    throw new SetupError(`Can't read ${file}: ${reason}. Check --creds or NATS_CREDS.`, { cause });
  });
  const field = (name: string) => new RegExp(`\\bhookbus ${name}: (\\S+)`).exec(text)?.[1];
  const role = ROLES.find((known) => known === field('role'));
  const namespace = field('namespace');
  const seed = role && !text.includes('USER JWT') && seedIn(text);
  const authenticator = seed ? nkeyAuthenticator(seed) : credsAuthenticator(Buffer.from(text));
  try {
    // It reads the text only when it is called, and would fail in the middle of connecting.
    authenticator();
  } catch {
    const advice = `Give one with a user's JWT and seed, or one from "hookbus nats-config".`;
    throw new SetupError(`${file} is not a NATS credentials file. ${advice}`);
  }
  return { authenticator, ...(role && { role }), ...(namespace && { namespace }) };
}

/** Nothing, unless the text holds a user's seed that is whole. */
export function seedIn(text: string): Uint8Array | undefined {
  try {
    return nkeys.fromSeed(Buffer.from(/^SU[A-Z2-7]+$/m.exec(text)?.[0] ?? '')).getSeed();
  } catch {
    return undefined;
  }
}

export function formatCredentials(role: Role, namespace: string, seed: Uint8Array): string {
  return `hookbus role: ${role}
hookbus namespace: ${namespace}

-----BEGIN USER NKEY SEED-----
${Buffer.from(seed).toString()}
------END USER NKEY SEED------
`;
}
