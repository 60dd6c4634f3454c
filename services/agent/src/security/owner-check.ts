import { BeforeInvocationEvent, type HookProvider } from 'hookbus';

/** An agent's own session-manager may know nothing of owners, and would then open any conversation to anyone. */
export function ownerCheck(owner: string): HookProvider {
  return {
    name: 'agent-service',
    registerHooks(registry) {
      registry.addGuard(
        BeforeInvocationEvent,
        ({ notes, context }) => {
          // A sub-agent has no stored conversation, and its parent has passed this check.
          if (context.ancestors || notes.sessionOwner === owner) return;
          throw new Error(
            "The agent's session-manager did not check who owns the conversation. Use SessionManager, or check and then set event.notes.sessionOwner.",
          );
        },
        { name: 'owner-check' },
      );
    },
  };
}
