import { type Command, InvalidArgumentError, Option } from 'commander';
import type { SecurityOptions } from 'hookbus/internal/serving';

export interface SecurityFlags {
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly tlsClientCa?: string;
  readonly tokensFile?: string;
  readonly behindProxy?: boolean;
  readonly identityHeader?: string;
}

export function withSecurityOptions(command: Command): Command {
  const option = (flags: string, description: string, variable: string) => new Option(flags, description).env(variable);
  return (
    command
      .addOption(option('--tls-cert <file>', "the port's certificate", 'HOOKBUS_TLS_CERT'))
      .addOption(option('--tls-key <file>', "that certificate's key", 'HOOKBUS_TLS_KEY'))
      .addOption(option('--tls-client-ca <file>', "the authority for callers' certificates", 'HOOKBUS_TLS_CLIENT_CA'))
      .addOption(option('--tokens-file <file>', 'JSON that maps identities to bearer tokens', 'HOOKBUS_TOKENS_FILE'))
      // It has no variable, because commander would take "false" for true.
      .option('--behind-proxy', 'only a proxy can reach the port, and it does TLS and authentication')
      .addOption(option('--identity-header <name>', 'where that proxy names the caller', 'HOOKBUS_IDENTITY_HEADER'))
  );
}

/** An empty value is passed on, to be refused: it is more likely a variable that wasn't set than a wish for no login. */
export function securityOptionsFrom(flags: SecurityFlags): SecurityOptions {
  const { tlsCert: cert, tlsKey: key, tlsClientCa: clientCa, tokensFile, behindProxy, identityHeader } = flags;
  const tls = cert && key ? { cert, key, clientCa } : undefined;
  if (!tls && (cert ?? key ?? clientCa) !== undefined)
    throw new Error('TLS needs --tls-cert and --tls-key. Give both.');
  return { tls, tokensFile, behindProxy, identityHeader };
}

export function addIdentities(list: string, earlier: string[] = []): string[] {
  const identities = list.split(',').map((identity) => identity.trim());
  if (identities.includes('')) throw new InvalidArgumentError('Name one identity, or several with commas between.');
  return [...earlier, ...identities];
}
