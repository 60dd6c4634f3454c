import { SetupError } from 'hookbus';
import type { Logger } from 'hookbus/bus';
import type { HostOptions } from 'hookbus/host';
import { commonOptions, type Settings as EngineSettings, readRunOptions, registryOf } from 'hookbus/internal/engine';
import { type McpOptions, readSettings, type Settings as ServerSettings } from 'hookbus/internal/mcp';
import { checkSetup } from 'hookbus/internal/setup';
import type { Fields } from 'hookbus/internal/values';
import { LIMITS } from './judging/limits.js';
import { reportingUnreadWords } from './judging/unread-words.js';
import type { Unjudged } from './unjudged.js';

export interface GatewayOptions extends Pick<HostOptions, 'hooks' | 'bus' | 'maxAttempts'> {
  /** What a hook's `agents` option matches. */
  readonly name: string;
  readonly server: McpOptions;
  /** About every caller. */
  readonly attributes?: Fields | undefined;
  /** What may cross the gateway although no hook judges it. */
  readonly pass?: readonly Unjudged[] | undefined;
  readonly logger?: Logger | undefined;
}

/** What all sessions share. */
export interface Gateway {
  readonly name: string;
  readonly engine: EngineSettings;
  readonly server: ServerSettings;
  readonly attributes: Fields;
  readonly pass: ReadonlySet<Unjudged>;
  readonly logger: Logger | undefined;
}

export function readGateway({ name, server, attributes, pass, logger, ...hosting }: GatewayOptions): Gateway {
  checkSetup("The gateway's configuration", commonOptions, { name, ...hosting } as unknown);
  const reserved = Object.keys(attributes ?? {}).find((key) => key.startsWith('hookbus.'));
  if (reserved) throw new SetupError(`Only authentication sets the attribute "${reserved}". Choose another name.`);
  const bus = reportingUnreadWords(hosting.bus, logger);
  return {
    name,
    engine: { ...hosting, bus, registry: registryOf(hosting.hooks), limits: LIMITS, maxFollowUps: 0 },
    server: readSettings(server),
    attributes: readRunOptions({ attributes }, false).attributes,
    pass: new Set(pass),
    logger,
  };
}
