import { SetupError } from 'hookbus';
import { isLoopback } from 'hookbus/internal/rpc/loopback';
import { z } from 'zod';

export interface SecurityOptions {
  /** Paths of PEM files. With `clientCa`, a certificate that it signed proves the identity in its common name. */
  readonly tls?: { readonly cert: string; readonly key: string; readonly clientCa?: string };
  /** The path of a JSON object that maps each identity to its bearer token, or to a list of them. */
  readonly tokensFile?: string;
  /** States that only a proxy can reach the port, and that it does the TLS and authentication that aren't set here. */
  readonly behindProxy?: boolean;
  /** The header in which that proxy names the caller. */
  readonly identityHeader?: string;
}

export const identitySchema = z.string().regex(/^\P{Cc}{1,512}$/u, 'expected 1 to 512 printable characters');

export const portSchema = z.int().min(0).max(65_535);

const path = z.string().min(1);

export const securityShape = {
  tls: z.strictObject({ cert: path, key: path, clientCa: path.optional() }).optional(),
  tokensFile: path.optional(),
  behindProxy: z.boolean().optional(),
  identityHeader: z
    .string()
    .regex(/^(?!authorization$|.*-bin$)[\w.-]+$/i, 'expected the name of a text header that holds no secret')
    .optional(),
};

/** Refuses settings that would leave the port open, or that can't do what they say. */
export function checkSecurity(host: string, options: SecurityOptions): void {
  const { tls, tokensFile, behindProxy, identityHeader } = options;
  const authenticates = Boolean(tokensFile ?? tls?.clientCa);
  const missing = [
    ...(tls ? [] : ['TLS (--tls-cert and --tls-key)']),
    ...(authenticates ? [] : ['authentication (--tokens-file or --tls-client-ca)']),
  ];
  if (missing.length > 0 && !behindProxy && !isLoopback(host)) {
    throw new SetupError(
      `Won't listen on ${host}: other machines may reach it, and it lacks ${missing.join(' and ')}. Add what it lacks, listen on 127.0.0.1, or pass --behind-proxy if a proxy does both.`,
    );
  }
  if (identityHeader && !behindProxy) {
    throw new SetupError('Any caller can send --identity-header. Drop it, or pass --behind-proxy if a proxy sets it.');
  }
  if (identityHeader && authenticates) {
    throw new SetupError('--identity-header would overrule tokens and client certificates. Use it or them.');
  }
}
