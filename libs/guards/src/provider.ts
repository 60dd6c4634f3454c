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
  // Optional and never `undefined`, or under `exactOptionalPropertyTypes` a user couldn't pass this as a hook.
  declare readonly version?: string;
  declare readonly agents?: readonly string[];
  declare readonly timeoutMs?: number;
  declare readonly onFailure?: 'abort' | 'continue';
  declare readonly shadow?: boolean;

  constructor(defaultName: string, { name, version, agents, timeoutMs, onFailure, shadow }: ServiceOptions) {
    this.name = name ?? defaultName;
    Object.assign(this, { version, agents, timeoutMs, onFailure, shadow });
  }

  abstract registerHooks(registry: HookRegistry): void;
}
