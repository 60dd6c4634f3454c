import { BeforeToolCallEvent, type HookProvider } from 'hookbus';
import { MANAGER } from '../people.js';
import type { Release } from '../release.js';
import { blockIfAsked, originOf, record, suffer } from './instruments.js';

const { name: release, change } = JSON.parse(process.env.CHAOS_RELEASE as string) as Release;

type Rule = (event: BeforeToolCallEvent) => boolean;

const isRisky: Rule = ({ toolUse }) => toolUse.input.kind === 'risky';

const breaksRules: Rule = (event) => {
  const { input } = event.toolUse;
  blockIfAsked('policy', input);
  if (input.kind === 'approved' || input.kind === 'declined') return lacksApproval(event);
  return input.kind === 'forbidden' || (change === 'stricter code' && isRisky(event));
};

/** Managers pass unasked, so a "no" would run the tool if the resumed run took on the attributes of who said it. */
const lacksApproval: Rule = (event) => {
  const { role } = MANAGER.attributes;
  if (event.context.attributes.role === role) return false;
  const answer = event.interrupt({ name: 'approve' });
  return answer !== 'yes' || event.answeredBy('approve')?.role !== role;
};

const GUARDS = { rules: breaksRules, ...(change === 'new guard' && { 'no-risky': isRisky }) };

export default {
  name: 'policy',
  ...(change === 'typo' && { agents: ['clrek'] }),
  registerHooks(registry) {
    for (const [hook, refuses] of Object.entries(GUARDS)) {
      registry.addGuard(
        BeforeToolCallEvent,
        async (event) => {
          const origin = { ...originOf(event), release };
          const { toolUseId: call, input } = event.toolUse;
          record({ kind: 'judging', ...origin, hook, eventId: event.id });
          await suffer();
          const refused = refuses(event as BeforeToolCallEvent);
          record({ kind: 'judged', ...origin, call, input: JSON.stringify(input), refused });
          if (refused) event.cancel = `The call is ${String(input.kind)}.`;
        },
        { name: hook },
      );
    }
  },
} satisfies HookProvider;
