import { BeforeToolCallEvent, type HookProvider } from 'hookbus';
import type { CallKind } from '../order.js';
import { orderOf, record, suffer } from './instruments.js';

const version = process.env.CHAOS_VERSION ?? '1';
const refusedKinds: CallKind[] = version === '1' ? ['forbidden'] : ['forbidden', 'risky'];

export default {
  name: 'policy',
  version,
  registerHooks(registry) {
    for (const kind of refusedKinds) {
      const hook = `no-${kind}`;
      registry.addGuard(
        BeforeToolCallEvent,
        async (event) => {
          const order = orderOf(event);
          const { toolUseId: call, input } = event.toolUse;
          record({ kind: 'judging', order, hook, eventId: event.id });
          await suffer();
          const refused = input.kind === kind;
          record({ kind: 'judged', order, call, input: JSON.stringify(input), refused });
          if (refused) event.cancel = `The call is ${kind}.`;
        },
        { name: hook },
      );
    }
  },
} satisfies HookProvider;
