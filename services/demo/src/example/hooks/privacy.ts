import { BeforeInvocationEvent, type HookProvider } from 'hookbus';

const SSN = /\b\d{3}-\d{2}-\d{4}\b/g;

/** A callback rewrites. On BeforeInvocation it does so before the input is stored or sent to a model. */
export default {
  name: 'privacy',
  registerHooks(registry) {
    registry.addCallback(
      BeforeInvocationEvent,
      (event) => {
        for (const block of event.messages.flatMap(({ content }) => content)) {
          if (block.text) block.text = block.text.replace(SSN, '[SSN]');
        }
      },
      { name: 'redact-ssn' },
    );
  },
} satisfies HookProvider;
