import { BeforeModelCallEvent, BeforeToolCallEvent, type HookProvider } from 'hookbus';

/** Decides which tools the model may know of, and which calls may run. */
export default {
  name: 'policy',
  registerHooks(registry) {
    // A hidden tool doesn't run even if the model asks for it.
    registry.addCallback(
      BeforeModelCallEvent,
      (event) => {
        event.toolSpecs = event.toolSpecs.filter(({ name }) => !name.startsWith('delete_'));
      },
      { name: 'hide-tools' },
    );

    // The model reads the reason as an ordinary tool error.
    registry.addGuard(
      BeforeToolCallEvent,
      (event) => {
        if (event.toolUse.input.b === 0) event.cancel = 'Cannot divide by zero';
      },
      { name: 'no-zero-divisor', tools: ['divide'] },
    );

    // interrupt() pauses the run. Once it is resumed, the guard runs again and gets the answer.
    registry.addGuard(
      BeforeToolCallEvent,
      (event) => {
        const answer = event.interrupt({ name: 'approve', reason: 'A refund needs approval', expiresInMs: 1_800_000 });
        if (answer !== true && answer !== 'yes') event.cancel = 'The refund was declined';
      },
      { name: 'approve-refund', tools: ['refund'] },
    );
  },
} satisfies HookProvider;
