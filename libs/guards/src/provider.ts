import { type HookProvider, type HookRegistry } from 'hookbus';
import { z } from 'zod';

/** What every provider here takes. The registry checks the values when the hooks are added. */
export const serviceOptionsSchema = z.strictObject({
  /** The service name. */
  name: z.string().optional(),
  version: z.string().optional(),
  agents: z.array(z.string()).readonly().optional(),
  timeoutMs: z.number().optional(),
  onFailure: z.enum(['abort', 'continue']).optional(),
  shadow: z.boolean().optional(),
});

type ServiceOptions = z.output<typeof serviceOptionsSchema>;

/** Turns the common options into the properties from which the registry takes its defaults. */
export abstract class Provider implements HookProvider {
  readonly name: string;
  readonly version: ServiceOptions['version'];
  readonly agents: ServiceOptions['agents'];
  readonly timeoutMs: ServiceOptions['timeoutMs'];
  readonly onFailure: ServiceOptions['onFailure'];
  readonly shadow: ServiceOptions['shadow'];

  constructor(defaultName: string, options: ServiceOptions) {
    this.name = options.name ?? defaultName;
    this.version = options.version;
    this.agents = options.agents;
    this.timeoutMs = options.timeoutMs;
    this.onFailure = options.onFailure;
    this.shadow = options.shadow;
  }

  abstract registerHooks(registry: HookRegistry): void;
}
