import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import { type ChannelCredentials, type ChannelOptions, credentials, Metadata } from '@grpc/grpc-js';
import { messageOf } from 'hookbus/internal/lifecycle';
import { isLoopback } from '../loopback.js';

/** Where the agent is, and how to prove who is calling. */
export interface ClientFlags {
  readonly address: string;
  readonly tls?: boolean;
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly tokenFile?: string;
}

export interface Credentials {
  readonly secure: boolean;
  readonly channel: ChannelCredentials;
  readonly channelOptions: ChannelOptions;
  /** For every call. */
  readonly metadata: Metadata;
}

export async function readCredentials(flags: ClientFlags): Promise<Credentials> {
  const host = hostIn(flags.address);
  const secure = Boolean(flags.tls || flags.ca || flags.cert || flags.key);
  const metadata = new Metadata();
  const token = await readToken(flags);
  if (token && !secure && !isLoopback(host)) {
    throw new Error(`Won't send a token to ${flags.address} in clear. Add --tls or --ca, or drop the token.`);
  }
  if (token) metadata.set('authorization', `Bearer ${token}`);
  if (!secure) return { secure, channel: credentials.createInsecure(), channelOptions: {}, metadata };
  // gRPC would send an IP address as the server's name, which TLS forbids. The certificate must still be for the host.
  const channelOptions = isIP(host) ? { 'grpc.ssl_target_name_override': 'hookbus.invalid' } : {};
  return { secure, channel: await readTls(host, flags), channelOptions, metadata };
}

/** The same channel, with another caller's headers in place of any token. */
export function withProof(own: Credentials, address: string, proof: Readonly<Record<string, string>>): Credentials {
  if (proof.authorization && !own.secure && !isLoopback(hostIn(address))) {
    throw new Error(`Won't pass a token on to ${address} in clear. Reach that agent with TLS.`);
  }
  const metadata = new Metadata();
  for (const [name, value] of Object.entries(proof)) {
    // gRPC's own error would quote the token.
    if (/[^ -~]/.test(value)) throw new Error(`The ${name} header is not ASCII, so it can't be passed on.`);
    metadata.set(name, value);
  }
  return { ...own, metadata };
}

function hostIn(address: string): string {
  return address.replace(/^\[?(.*?)\]?:\d+$/, '$1');
}

async function readToken({ tokenFile }: ClientFlags): Promise<string | undefined> {
  const given = tokenFile ? String(await read('--token-file', tokenFile)) : process.env.HOOKBUS_TOKEN || undefined;
  const token = given?.trim();
  // gRPC's own error would quote the token.
  if (token === undefined || /^[\x21-\x7e]+$/.test(token)) return token;
  throw new Error(`${tokenFile ? '--token-file' : 'HOOKBUS_TOKEN'} holds no usable token. Give one word of ASCII.`);
}

async function readTls(host: string, { ca, cert, key }: ClientFlags): Promise<ChannelCredentials> {
  if (!cert !== !key) throw new Error('--cert and --key go together. Give both.');
  const files = await Promise.all([read('--ca', ca), read('--key', key), read('--cert', cert)]);
  try {
    return credentials.createSsl(...files, { checkServerIdentity: (_, peer) => checkServerIdentity(host, peer) });
  } catch (cause) {
    throw new Error(`--cert and --key can't be used (${messageOf(cause)}). Give a matching pair of PEM files.`);
  }
}

/** The error leaves out the path, in case the secret itself was given in its place. */
async function read(option: string, file: string | undefined): Promise<Buffer | undefined> {
  if (!file) return undefined;
  return readFile(file).catch(({ code }: NodeJS.ErrnoException) => {
    throw new Error(`Can't read ${option} (${code}). Give the path of a file that this user may read.`);
  });
}
