import { type HookProvider, ModelTextEvent } from 'hookbus';
import { MASK, SECRET } from '../reply.js';
import { suffer } from './instruments.js';

/** How many characters at the end of the text may be the start of the secret. */
function openingOfSecret(text: string): number {
  let length = SECRET.length - 1;
  while (!text.endsWith(SECRET.slice(0, length))) length--;
  return length;
}

/** Masks the secret while a reply streams. */
export default {
  name: 'masker',
  split: 'any',
  registerHooks(registry) {
    registry.addCallback(ModelTextEvent, async (event) => {
      // A signal does the most harm once the client has some of the reply.
      if (event.preceding !== '') await suffer();
      event.text = event.text.replaceAll(SECRET, MASK);
      event.hold = openingOfSecret(event.text);
    });
  },
} satisfies HookProvider;
