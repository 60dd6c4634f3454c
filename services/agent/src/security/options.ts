import { SetupError } from 'hookbus';
import * as serving from 'hookbus/internal/serving';
import { z } from 'zod';

export interface SecurityOptions extends serving.SecurityOptions {
  /** The only identities that may answer a pause, and then never in a conversation of their own. */
  readonly approvers?: readonly string[];
  /** Also serves the API as JSON and server-sent events, on this port of the same host. 0 takes a free one. */
  readonly httpPort?: number;
  /** The origins whose pages may call that port, such as `https://app.example.com`. */
  readonly allowOrigins?: readonly string[];
}

export const securityShape = {
  ...serving.securityShape,
  approvers: z.array(serving.identitySchema).min(1).optional(),
  httpPort: serving.portSchema.optional(),
  allowOrigins: z.array(z.string()).optional(),
};

/** Refuses settings that would leave the port open, or that can't do what they say. */
export function checkSecurity(host: string, options: SecurityOptions): void {
  const { tls, tokensFile, identityHeader, approvers, httpPort, allowOrigins = [] } = options;
  serving.checkSecurity(host, options);
  if (approvers && !(tokensFile ?? tls?.clientCa) && !identityHeader) {
    throw new SetupError(
      '--approver names identities, but callers have none. Add --tokens-file, --tls-client-ca or --identity-header.',
    );
  }
  if (allowOrigins.length > 0 && httpPort === undefined) {
    throw new SetupError('--allow-origin is for the HTTP port, and there is none. Add --http-port.');
  }
  for (const origin of allowOrigins) serving.readOrigin(origin);
}
