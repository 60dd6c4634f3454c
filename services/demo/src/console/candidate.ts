import { BeforeToolCallEvent, type HookProvider } from 'hookbus';

/** A stricter divisor rule, on trial beside the live policy, so that the console has verdicts to compare. */
export const candidate = {
  name: 'policy',
  version: '2.0.0',
  registerHooks(registry) {
    registry.addGuard(
      BeforeToolCallEvent,
      (event) => {
        if (Number(event.toolUse.input.b) <= 0) event.cancel = 'The divisor must be positive';
      },
      { name: 'no-zero-divisor', tools: ['divide'] },
    );
  },
} satisfies HookProvider;
