import { AfterInvocationEvent, BeforeInvocationEvent, type HookProvider } from 'hookbus';

const MAX_RUNNING = 10;

// Memory is enough: one replica gets all of an invocation's hooks, and AfterInvocation fires even if the agent dies.
const running = new Set<string>();

/** Limits how many invocations each replica lets run at once. */
export default {
  name: 'limiter',
  priority: -10,
  registerHooks(registry) {
    registry.addCallback(
      BeforeInvocationEvent,
      (event) => {
        if (running.size < MAX_RUNNING) running.add(event.context.invocationId);
        else event.cancel = 'Too many requests. Try again shortly.';
      },
      { name: 'acquire' },
    );
    registry.addCallback(AfterInvocationEvent, (event) => running.delete(event.context.invocationId), {
      name: 'release',
    });
  },
} satisfies HookProvider;
