/** A full stop after one of these, or after an initial, is inside a name or a phrase that a hook may be looking for. */
const ABBREVIATION = String.raw`\b(?:Mr|Mrs|Ms|Dr|Prof|St|vs|e\.g|i\.e|\p{Lu})`;
const CLOSING_MARKS = String.raw`["'”’)\]*_]{0,4}`;
/** Unicode's terminals include the marks of other scripts, such as Hindi's । and Arabic's ؟. */
const END_MARK = String.raw`[\p{Sentence_Terminal}…](?<!${ABBREVIATION}\.)`;
const SENTENCE_END = new RegExp(String.raw`[\n。！？]|${END_MARK}${CLOSING_MARKS}\s`, 'gu');

/** How much earlier text is needed to tell whether a sentence ends at the next character. */
export const SENTENCE_CONTEXT = 12;

/** Where the last whole sentence or line ends, or 0 if there is none. */
export function endOfSentences(text: string): number {
  let end = 0;
  // A search that finds nothing sets lastIndex back to 0.
  while (SENTENCE_END.test(text)) end = SENTENCE_END.lastIndex;
  return end;
}
