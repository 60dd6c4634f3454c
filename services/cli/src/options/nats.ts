import { type Command, Option } from 'commander';
import type { ConnectOptions } from 'hookbus/bus';

export interface NatsFlags {
  readonly servers?: string;
  readonly namespace?: string;
  readonly creds?: string;
  readonly storeReplicas?: string;
  readonly storeLimits?: string;
}

const SECRETS_HELP = `
NATS_USER and NATS_PASSWORD, or NATS_TOKEN, log in to NATS. NATS_CA, NATS_CERT and NATS_KEY name TLS files.`;

/** Adds the options that say how to reach NATS. Secrets have none, because other users can read a command line. */
export function withNatsOptions(command: Command): Command {
  return command
    .addOption(new Option('--servers <urls>', 'NATS URLs, with commas between; else 127.0.0.1:4222').env('NATS_URL'))
    .addOption(new Option('--namespace <name>', 'keeps several buses apart on one NATS').env('HOOKBUS_NAMESPACE'))
    .addOption(new Option('--creds <file>', 'a NATS credentials file').env('NATS_CREDS'))
    .addOption(
      new Option('--store-replicas <n>', 'copies of each new stream; else up to 3').env('HOOKBUS_STORE_REPLICAS'),
    )
    .addOption(new Option('--store-limits <list>', 'sizes of new streams, as queue=1GiB,…').env('HOOKBUS_STORE_LIMITS'))
    .addHelpText('after', SECRETS_HELP);
}

/** What `connectBus`, `serveHooks` and `connectOperator` take. */
export async function connectOptionsFrom(flags: NatsFlags): Promise<ConnectOptions> {
  const variables = {
    NATS_URL: flags.servers,
    HOOKBUS_NAMESPACE: flags.namespace,
    NATS_CREDS: flags.creds,
    HOOKBUS_STORE_REPLICAS: flags.storeReplicas,
    HOOKBUS_STORE_LIMITS: flags.storeLimits,
  };
  // Through the environment, so that a provider's own connections, such as a rate limit's, follow the flags too.
  for (const [name, flag] of Object.entries(variables)) {
    if (flag !== undefined) process.env[name] = flag;
  }
  const { withEnvironment } = await import('hookbus/internal/worker');
  return withEnvironment({});
}
