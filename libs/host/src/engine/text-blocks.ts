import type { ContentBlock, Message } from 'hookbus';

/** The text that a model streams: that of its text blocks, and that which it backs with citations. */

export function textBlocksOf({ content }: Message): string[] {
  return content
    .flatMap<Pick<ContentBlock, 'text'>>((block) => citedParts(block) ?? block)
    .flatMap(({ text }) => text || []);
}

/** The message with these texts in place of its own. A block that is left empty is dropped, as providers refuse one. */
export function withTextBlocks(message: Message, texts: readonly string[]): Message {
  const remaining = [...texts];
  function rewrite<Part extends { text?: string | undefined }>(part: Part): Part[] {
    if (!part.text) return [part];
    const text = remaining.shift();
    return text ? [{ ...part, text }] : [];
  }
  const content = message.content.flatMap((block): ContentBlock[] => {
    const cited = citedParts(block)?.flatMap(rewrite);
    if (!cited) return rewrite(block);
    return cited.length > 0 ? [{ citationsContent: { ...block.citationsContent, content: cited } }] : [];
  });
  return { ...message, content };
}

/** No schema checks the inside of a block with citations, so one of another shape counts as having no text. */
function citedParts({ citationsContent }: ContentBlock): { text: string }[] | undefined {
  const parts = citationsContent?.content;
  const isText = (part: { text?: unknown } | null) => typeof part?.text === 'string';
  return Array.isArray(parts) && parts.length > 0 && parts.every(isText) ? parts : undefined;
}
