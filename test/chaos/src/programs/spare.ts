import { BeforeToolCallEvent, type HookProvider } from 'hookbus';

/** A service that no agent requires, so that the operator can disable and remove it. */
export default {
  name: 'spare',
  registerHooks(registry) {
    registry.addGuard(BeforeToolCallEvent, (event) => void (event.cancel = true), {
      name: 'no-erase',
      tools: ['erase'],
    });
  },
} satisfies HookProvider;
