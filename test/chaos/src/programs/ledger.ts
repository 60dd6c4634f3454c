import {
  AfterInvocationEvent,
  AfterToolCallEvent,
  BeforeInvocationEvent,
  BeforeToolCallEvent,
  type HookProvider,
} from 'hookbus';
import { about, blockIfAsked, record, suffer } from './instruments.js';

async function serve(event: Parameters<typeof about>[0], agentLost = false): Promise<void> {
  await suffer();
  record({ kind: 'served', ...about(event), agentLost });
}

/** Pairs Before with After, and rewrites each call, so that it shows if the policy judges a stale input. */
export default {
  name: 'ledger',
  registerHooks(registry) {
    registry.addCallback(BeforeInvocationEvent, (event) => serve(event));
    registry.addCallback(BeforeToolCallEvent, (event) => {
      const { input } = event.toolUse;
      blockIfAsked('ledger', input);
      input.entered = true;
      if (input.kind === 'disguised') input.kind = 'forbidden';
      return serve(event);
    });
    registry.addCallback(AfterToolCallEvent, (event) => serve(event));
    registry.addCallback(AfterInvocationEvent, (event) => serve(event, event.error?.code === 'agent_lost'));
  },
} satisfies HookProvider;
