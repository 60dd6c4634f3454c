import type { ContentBlock, Message } from 'hookbus';

const MAX_NAME_LENGTH = 190;

/** Bedrock wants text beside a document, and a name that is unique and has no dot: `report.pdf` is refused. */
export function withLegalDocuments(messages: readonly Message[]): Message[] {
  const taken = new Set<string>();

  function claim(name: string): string {
    const base =
      name
        .replace(/[^a-zA-Z0-9()[\]-]+/g, ' ')
        .slice(0, MAX_NAME_LENGTH)
        .trim() || 'document';
    let legal = base;
    for (let copy = 2; taken.has(legal); copy++) legal = `${base} (${copy})`;
    taken.add(legal);
    return legal;
  }

  function rename<Block extends Pick<ContentBlock, 'document'>>(block: Block): Block {
    return block.document ? { ...block, document: { ...block.document, name: claim(block.document.name) } } : block;
  }

  return messages.map(({ role, content }) => {
    const blocks = content.map(({ toolResult, ...block }): ContentBlock => {
      return toolResult ? { toolResult: { ...toolResult, content: toolResult.content.map(rename) } } : rename(block);
    });
    const lacksText = content.some((block) => block.document) && !content.some((block) => block.text);
    return { role, content: lacksText ? [...blocks, { text: '(see the document)' }] : blocks };
  });
}
