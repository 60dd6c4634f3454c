import { textOf } from 'hookbus';
import { expect, test } from 'vitest';
import { matchUp } from './match-up.js';

/** A word in capitals is the assistant's. */
const message = (text) => ({ role: text === text.toUpperCase() ? 'assistant' : 'user', content: [{ text }] });

test.for([
  ['an added message', 'a B', 'a B c', 'c', [0, 1, 2], ['c']],
  ['a repeat, once the window has trimmed', 'a B a B', 'a B a', 'a', [2, 3, 4], ['a']],
  ['the same prompt twice in a row', 'a', 'a a', 'a', [0, 1], ['a']],
  ['a message that is redacted into a repeat', 'x B', 'x', 'secret', [2], ['x']],
  ['a message that a hook dropped', 'a B c', 'a B c', 'secret', [0, 1, 2], []],
  ['a repeat that a hook wrote after', 'a B a B', 'a B a note', 'a', [2, 3, 4, 5], ['a']],
  ['a summary in place of older messages', 'a B c D', 'summary D e', 'e', [4, 3, 5], ['e']],
  ['a summary and a dropped message', 'a B c D', 'summary D', 'secret', [4, 3], []],
  ['an edit with nothing added', 'a B c', 'a B edited', undefined, [0, 1, 3], []],
])('%s is told from what is stored', ([, before, after, added, numbers, transcript]) => {
  const stored = before.split(' ').map((text, number) => ({ number, message: message(text), sequence: number + 1 }));
  const change = { history: after.split(' ').map(message), added: added && message(added) };
  const { matched, gained } = matchUp(stored, change, stored.length);
  expect(matched.map(({ number }) => number)).toEqual(numbers);
  expect(gained.map((entry) => textOf(entry.message))).toEqual(transcript);
});
