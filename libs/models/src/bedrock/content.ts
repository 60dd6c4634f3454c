import type { ContentBlock, Message, ToolResult } from 'hookbus';
import { isPlainObject } from 'hookbus/internal/values';
import { asText, type Block, imageFormatOf, noteFor, textOfDocument } from '../history/attachments.js';
import { isOpaqueBlock } from '../history/opaque-fields.js';
import { resultContent } from '../history/result-content.js';
import { wellFormed } from '../history/well-formed.js';
import type { Family } from './family.js';

/** The limits of one message, from the reference of Converse. */
const MAX_COUNT = { image: 20, document: 5 };
const MAX_IMAGE_BYTES = 3.75 * 2 ** 20;
const MAX_DOCUMENT_BYTES = 4.5 * 2 ** 20;
const DOCUMENT_FORMATS = ['pdf', 'csv', 'doc', 'docx', 'xls', 'xlsx', 'html', 'txt', 'md'];

/** Leaves out the reasoning that this model would refuse. */
export function withReadableReasoning({ role, content }: Message, { takesReasoning }: Family): Message {
  function isReadable(block: ContentBlock): boolean {
    if (!block.reasoningContent) return true;
    if (takesReasoning === 'none' || isOpaqueBlock(block)) return false;
    const { reasoningText } = block.reasoningContent;
    return takesReasoning === 'any' || !reasoningText || Boolean(reasoningText.signature);
  }
  return { role, content: content.filter(isReadable) };
}

/** One turn, with text or a note in place of each block that Bedrock would refuse there. */
export function withLegalContent({ role, content }: Message, family: Family): Message {
  const counts = { image: 0, document: 0 };

  function legal(block: Block, takesMedia: boolean): Block {
    const { text, json, toolResult, image, document, video, audio } = block;
    if (toolResult) return { toolResult: legalResult(toolResult) };
    if (text !== undefined || (json !== undefined && !isPlainObject(json))) return toText(block);
    const media = image ?? document ?? video ?? audio;
    if (!media) return block;
    const hasSource = media.source.bytes ? media.source.bytes.length > 0 : Boolean(media.source.s3Location);
    if (!takesMedia || !(hasSource || document?.source.text || document?.source.content)) return toText(block);
    if (image) return counted('image', legalImage(image));
    if (document) return counted('document', legalDocument(document, family));
    return family.takesVideoAndAudio ? block : noteFor(block);
  }

  function counted(kind: keyof typeof counts, block: Block): Block {
    return block[kind] && ++counts[kind] > MAX_COUNT[kind] ? toText(block) : block;
  }

  function legalResult(result: ToolResult): ToolResult {
    const blocks = result.content.map((block) => legal(block, family.takesMediaInResults));
    const sendsStatus = family.takesStatus;
    return {
      toolUseId: result.toolUseId,
      content: resultContent({ ...result, content: blocks }, { sendsStatus }),
      status: sendsStatus ? result.status : undefined,
    };
  }

  return { role, content: content.map((block) => legal(block, role === 'user')) };
}

function toText(block: Block): Block {
  return { text: wellFormed(asText(block).text) };
}

function legalImage(image: NonNullable<Block['image']>): Block {
  const format = imageFormatOf(image);
  if (!format) return noteFor({ image });
  const isTooLarge = (image.source.bytes?.length ?? 0) > MAX_IMAGE_BYTES;
  return isTooLarge ? noteFor({ image }, 'it is larger than 3.75 MB') : { image: { ...image, format } };
}

function legalDocument(document: NonNullable<Block['document']>, { takesLargePdfs }: Family): Block {
  const { format, source } = document;
  if ((source.bytes?.length ?? 0) > MAX_DOCUMENT_BYTES && !(format === 'pdf' && takesLargePdfs)) {
    return noteFor({ document }, 'it is larger than 4.5 MB');
  }
  if (DOCUMENT_FORMATS.includes(format ?? '') || (!format && !source.bytes)) return { document };
  return textOfDocument(document) === undefined ? noteFor({ document }) : { document: { ...document, format: 'txt' } };
}

/** For models that want tool blocks in turns of their own. A short turn of the other role keeps the two apart. */
export function withToolsApart(messages: readonly Message[]): Message[] {
  return messages.flatMap(({ role, content }): Message[] => {
    const tools = content.filter((block) => block.toolUse ?? block.toolResult);
    const rest = content.filter((block) => !tools.includes(block));
    if (tools.length === 0 || rest.length === 0) return [{ role, content }];
    const [first, second] = role === 'user' ? [tools, rest] : [rest, tools];
    const between: Message =
      role === 'user'
        ? { role: 'assistant', content: [{ text: '(results received)' }] }
        : { role: 'user', content: [{ text: '(continue)' }] };
    return [{ role, content: first }, between, { role, content: second }];
  });
}
