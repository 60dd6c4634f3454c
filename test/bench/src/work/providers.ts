import { setTimeout as delay } from 'node:timers/promises';
import {
  AfterModelCallEvent,
  AfterToolCallEvent,
  ALL_EVENTS,
  BeforeInvocationEvent,
  BeforeToolCallEvent,
  type HookProvider,
  type HookRegistry,
  ModelTextEvent,
} from 'hookbus';
import type { ConnectOptions } from 'hookbus/bus';
import {
  AuditLog,
  BedrockGuardrail,
  Pseudonymizer,
  RateLimit,
  Redactor,
  TokenBudget,
  ToolPolicy,
} from 'hookbus/guards';
import { forbiddenBy } from './hook-bodies.js';

/** The services that only hookbus runs. They go by name, so that either process can be told to make one. */

export interface Surroundings {
  readonly nats: ConnectOptions;
  /** The audit log's file, or the URL that stands in for Bedrock. */
  readonly target?: string | undefined;
  /** A hook that leaves no other trace calls this. */
  readonly count: () => void;
}

export type ProviderName = keyof typeof PROVIDERS;

export const SLOW_GUARD_MS = 300;

const NEVER_REACHED = { by: 'user', limit: 1e12, per: 'hour' } as const;

function named(name: string, registerHooks: (registry: HookRegistry) => void): HookProvider {
  return { name, registerHooks };
}

function times(count: number, add: (index: number) => void): void {
  for (let index = 0; index < count; index++) add(index);
}

const PROVIDERS = {
  guardOf20Ms: ({ count }) =>
    named('slow-guard', (registry) =>
      registry.addGuard(BeforeToolCallEvent, () => delay(20).then(count), { history: true }),
    ),
  fiveGuardsOf20Ms: ({ count }) =>
    named('slow-guards', (registry) =>
      times(5, () => registry.addGuard(BeforeToolCallEvent, () => delay(20).then(count))),
    ),
  threeCallbacks: ({ count }) =>
    named('callbacks', (registry) => times(3, () => registry.addCallback(BeforeToolCallEvent, count))),
  thirtyCallbacks: ({ count }) =>
    named('callbacks', (registry) => times(30, () => registry.addCallback(BeforeToolCallEvent, count))),
  forOtherTools: ({ count }) =>
    named('other-tools', (registry) =>
      times(200, (index) => registry.addCallback(BeforeToolCallEvent, count, { tools: [`other_${index}_*`] })),
    ),
  /** The least that a guard on all content can cost: it reads the prompt, each reply and each result. */
  reader: ({ count }) =>
    named('reader', (registry) => {
      registry.addCallback(BeforeInvocationEvent, ({ messages }) => void (messages && count()));
      registry.addCallback(AfterModelCallEvent, ({ stopResponse }) => void (stopResponse && count()));
      registry.addCallback(AfterToolCallEvent, ({ result }) => void (result && count()));
    }),
  observer: ({ count }) => named('observer', (registry) => registry.addObserver(ALL_EVENTS, count, { name: 'all' })),
  unorderedObserver: ({ count }) =>
    named('observer', (registry) => registry.addObserver(ALL_EVENTS, count, { name: 'all', ordered: false })),

  respeller: () =>
    named('respeller', (registry) =>
      registry.addCallback(ModelTextEvent, (event) => {
        event.text = event.text.replaceAll('parcel', 'package');
      }),
    ),
  sentenceGuard: ({ count }) => named('sentence-guard', (registry) => registry.addGuard(ModelTextEvent, count)),
  slowTextGuard: ({ count }) =>
    named('slow-text-guard', (registry) =>
      registry.addGuard(ModelTextEvent, () => delay(SLOW_GUARD_MS).then(count), { split: 'any' }),
    ),

  Redactor: () => new Redactor(),
  Pseudonymizer: () => new Pseudonymizer({ restoreIn: ['run_sql'] }),
  ToolPolicy: () =>
    new ToolPolicy({
      rules: [
        { name: 'no-secrets', tools: 'run_sql', when: `input.sql.matches("(?i)${forbiddenBy(0)}")`, effect: 'deny' },
        { name: 'staff', tools: 'run_*', when: 'attributes.user != ""', effect: 'allow' },
      ],
    }),
  RateLimit: ({ nats }) => new RateLimit({ ...NEVER_REACHED, nats }),
  TokenBudget: ({ nats }) => new TokenBudget({ ...NEVER_REACHED, nats }),
  AuditLog: ({ target = '' }) => new AuditLog({ file: target, content: true }),
  BedrockGuardrail: ({ target = '' }) =>
    new BedrockGuardrail({
      guardrailId: 'bench',
      guardrailVersion: '1',
      region: 'us-east-1',
      clientConfig: {
        endpoint: new URL(target).origin,
        credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' },
      },
    }),
} satisfies Record<string, (surroundings: Surroundings) => HookProvider>;

export function makeProvider(name: ProviderName, surroundings: Surroundings): HookProvider & { close?(): unknown } {
  return PROVIDERS[name](surroundings);
}
