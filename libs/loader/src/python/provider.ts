import { type EventName, type HookOptions, type HookProvider, type HookRegistry, SetupError } from 'hookbus';
import { type HookSpec, type Relay, relayed } from 'hookbus/internal/contract';
import { EVENTS_BY_NAME } from 'hookbus/internal/events';
import { inPython } from './names.js';

/** A provider in Python, as data. The registry checks it. */
export interface DescribedProvider {
  readonly settings: Omit<HookProvider, 'registerHooks'>;
  readonly hooks: readonly {
    readonly kind: HookSpec['kind'];
    readonly events: EventName | EventName[];
    readonly options: HookOptions;
    readonly function: number;
  }[];
}

const METHODS = { callback: 'addCallback', guard: 'addGuard', observer: 'addObserver' } as const;

/** An ordinary provider, whose hooks have `run` call their functions in Python. */
export function providerFrom(
  { settings, hooks }: DescribedProvider,
  run: (functionNumber: number, relay: Relay) => Promise<unknown>,
): HookProvider {
  return {
    ...settings,
    registerHooks(registry) {
      for (const { kind, events, options, function: number } of hooks) {
        const types = Array.isArray(events) ? events.map((name) => EVENTS_BY_NAME[name]) : EVENTS_BY_NAME[events];
        const add = registry[METHODS[kind]].bind(registry) as HookRegistry['addCallback'];
        const standIn = relayed((relay) => run(number, relay)) as never;
        try {
          add(types, standIn, options);
        } catch (cause) {
          throw cause instanceof SetupError ? new SetupError(inPython(cause.message), { cause }) : cause;
        }
      }
    },
  };
}
