import { AfterInvocationEvent, BeforeInvocationEvent, type HookProvider } from 'hookbus';

/** Times each invocation. A low priority runs first on the way in and last on the way out, so it wraps the others. */
export default {
  name: 'stopwatch',
  priority: -20,
  // A missing measurement is no reason to stop the agent.
  onFailure: 'continue',
  registerHooks(registry) {
    registry.addCallback(
      BeforeInvocationEvent,
      (event) => {
        // A Before event and its After event share their notes.
        event.notes.startedAt = Date.now();
      },
      { name: 'start' },
    );
    registry.addCallback(
      AfterInvocationEvent,
      ({ notes, context }) => {
        if (typeof notes.startedAt !== 'number') return;
        console.log(`Invocation ${context.invocationId} took ${Date.now() - notes.startedAt} ms`);
      },
      { name: 'stop' },
    );
  },
} satisfies HookProvider;
