import { expect, it } from 'vitest';
import { safeLine, safeText } from './terminal.js';

it('makes escapes, carriage returns and direction marks visible', () => {
  expect(safeText('a\u001b]52;c\u0007b\rc\u009bd\u202ee')).toBe('a\\u001b]52;c\\u0007b\\u000dc\\u009bd\\u202ee');
});

it('leaves ordinary text alone', () => {
  expect(safeText('naïve\t日本語 👩‍💻\r\nnext')).toBe('naïve\t日本語 👩‍💻\nnext');
});

it('keeps a line from passing for two', () => {
  expect(safeLine('one\nerror: two')).toBe('one error: two');
});
