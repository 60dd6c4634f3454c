import { BeforeInvocationEvent, type HookProvider } from 'hookbus';
import { Pseudonymizer } from 'hookbus/guards';

const SSN = /\b\d{3}-\d{2}-\d{4}\b/g;

// The model reads a token. The address comes back in its reply, as that streams, and in the input of this tool.
const pseudonyms = new Pseudonymizer({ detect: ['email'], restoreIn: ['refund'] });

/** Nobody may keep an SSN. An e-mail address is only kept from the model. */
export default {
  name: 'privacy',
  warmUp: () => pseudonyms.warmUp(),
  registerHooks(registry) {
    // A callback rewrites. On BeforeInvocation it does so before the input is stored or sent to a model.
    registry.addCallback(
      BeforeInvocationEvent,
      (event) => {
        for (const block of event.messages.flatMap(({ content }) => content)) {
          if (block.text) block.text = block.text.replace(SSN, '[SSN]');
        }
      },
      { name: 'redact-ssn' },
    );
    pseudonyms.registerHooks(registry);
  },
} satisfies HookProvider;
