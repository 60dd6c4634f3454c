import { readFile } from 'node:fs/promises';
import { SetupError } from 'hookbus';
import type { ConnectOptions, Logger } from 'hookbus/bus';
import { isLoopback } from 'hookbus/internal/rpc/loopback';
import * as serving from 'hookbus/internal/serving';
import { checkSetup } from 'hookbus/internal/setup';
import { z } from 'zod';

export interface ConsoleOptions extends serving.SecurityOptions {
  /** How to reach the bus. The default is what the environment says. */
  readonly nats?: ConnectOptions;
  /** The default is `127.0.0.1`. Off loopback it needs TLS and authentication, or `behindProxy`. */
  readonly host?: string;
  /** The default is 7470, and 0 takes a free one. */
  readonly port?: number;
  /** Where browsers reach the console, if that is through a proxy. */
  readonly origin?: string;
  /** The identities that may look at the bus and its history. In each of these lists, `*` is everyone who is signed in. */
  readonly viewers?: readonly string[];
  /** Those that may also change it. */
  readonly operators?: readonly string[];
  /** Those that get the inbox. The agent service still decides whose questions each of them may answer. */
  readonly approvers?: readonly string[];
  /** The name under which changes are recorded when nobody signs in. */
  readonly by?: string;
  /** The agent services whose questions the inbox shows, each as `host:port`. */
  readonly agents?: readonly string[];
  /** Reaches them with TLS. `ca` is the path of the only authority to trust. */
  readonly agentTls?: { readonly ca?: string };
  /** Sent with each answer, for the hook that asked. */
  readonly attributes?: Readonly<Record<string, string>>;
  /** Where browsers reach Jaeger. */
  readonly jaegerUrl?: string;
  readonly logger?: Logger;
}

const identities = z.array(serving.identitySchema).min(1);

const optionsSchema = z
  .strictObject({
    ...serving.securityShape,
    nats: z.unknown(),
    host: z.string().min(1),
    port: serving.portSchema,
    origin: z.string(),
    viewers: identities,
    operators: identities,
    approvers: identities,
    by: z.string().min(1).max(256),
    agents: z.array(z.string().regex(/^([\w.-]+|\[[\da-f:.]+\]):\d{1,5}$/i, 'expected host:port')),
    agentTls: z.strictObject({ ca: z.string().min(1).optional() }),
    attributes: z.record(z.string(), z.string()),
    jaegerUrl: z.url({ protocol: /^https?$/, error: 'expected an http or https URL' }),
    logger: z.unknown(),
  })
  .partial();

/** Refuses settings that would leave the port open, or that can't do what they say. */
export function checkConsoleOptions(options: ConsoleOptions): void {
  checkSetup<unknown>("The console's configuration", optionsSchema, options);
  const { host = '127.0.0.1', tls, tokensFile, identityHeader, behindProxy, origin } = options;
  serving.checkSecurity(host, options);
  const signsIn = Boolean(tokensFile ?? tls?.clientCa ?? identityHeader);
  const grantsRights = Boolean(options.viewers ?? options.operators ?? options.approvers);
  if (grantsRights && !signsIn) {
    throw new SetupError(
      '--viewer, --operator and --approver name identities, but visitors have none. Add --tokens-file, --tls-client-ca or --identity-header.',
    );
  }
  if (signsIn && !grantsRights) {
    throw new SetupError('Nobody has a right in this console. Name identities in --viewer, --operator or --approver.');
  }
  if (behindProxy && origin === undefined) {
    throw new SetupError('Behind a proxy, give --origin: the scheme and host at which browsers reach the console.');
  }
  if (origin === undefined) return;
  const { hostname } = new URL(serving.readOrigin(origin, '--origin'));
  if (!isLoopback(hostname) && !signsIn && !behindProxy) {
    throw new SetupError(
      `Everyone who reaches ${hostname} would have every right. Add --tokens-file, or --behind-proxy and --identity-header.`,
    );
  }
}

/** The client would name the option `--ca`, and would take a file with no certificate for one that fits no agent. */
export async function checkAgentCa({ agentTls }: ConsoleOptions): Promise<void> {
  if (agentTls?.ca === undefined) return;
  const text = await readFile(agentTls.ca, 'utf8').catch(({ code }: NodeJS.ErrnoException) => {
    throw new SetupError(`Can't read --agent-ca (${code}). Give the path of a file that this user may read.`);
  });
  if (!/-----BEGIN [\w ]*CERTIFICATE-----/.test(text)) {
    throw new SetupError("--agent-ca holds no certificate. Give the authority's certificate as a PEM file.");
  }
}
