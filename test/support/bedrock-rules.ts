import { createHash } from 'node:crypto';

/** What Bedrock is documented or reported to refuse in a ConverseStream request, mostly in its own words. */

// It reads whatever a client sent, valid or not.
export type Json = any;

const LEGAL_NAME = /^[a-zA-Z0-9_-]{1,64}$/;
const LEGAL_DOCUMENT_NAME = /^[a-zA-Z0-9()[\]-]+( [a-zA-Z0-9()[\]-]+)*$/;

const BINDS_REASONING = /claude-\w+-5-\d/;
const TEXT_ONLY = /deepseek|llama3-3|nova-micro/;

const isObject = (value: unknown) => typeof value === 'object' && value !== null && !Array.isArray(value);
const hasRepeats = (items: unknown[]) => new Set(items).size < items.length;
const pick = (blocks: Json[] | undefined, key: string): Json[] => (blocks ?? []).flatMap((block) => block[key] ?? []);
const idsOf = (message: Json, key: string) => pick(message?.content, key).map((part) => part.toolUseId as string);

export function* problemsIn(request: Json): Generator<string> {
  const { modelId, messages = [], system = [], toolConfig } = request;
  if (messages[0]?.role !== 'user') yield 'A conversation must start with a user message.';
  if (messages.at(-1)?.role !== 'user') yield 'A conversation must end with a user message.';
  for (const [index, message] of messages.entries()) {
    yield* problemsInMessage(modelId, message, messages[index - 1]);
    yield* problemsInMedia(modelId, message);
  }
  yield* problemsInCaching(request);
  yield* problemsInReasoning(request);
  // JSON.stringify escapes only the surrogates that stand alone.
  if (/claude-\w+-5/.test(modelId) && /(?<!\\)(\\\\)*\\ud[89a-f]/.test(JSON.stringify(request))) {
    yield 'The request body is not valid JSON: no low surrogate in string.';
  }

  const blocks = pick(messages, 'content');
  const calls = pick(blocks, 'toolUse');
  const results = pick(blocks, 'toolResult');
  const everyBlock = [...system, ...blocks, ...pick(results, 'content')];
  if (everyBlock.some((block) => Object.keys(block).length !== 1)) yield 'A content block must set exactly one key.';
  if (everyBlock.some((block) => block.text?.trim() === '')) yield 'The text field is blank.';

  if (calls.length > 0 && !toolConfig) yield 'The toolConfig field must be defined when using tool blocks.';
  if (hasRepeats(calls.map((call) => call.toolUseId))) yield 'toolUse ids must be unique.';
  for (const { toolUseId, name, input } of calls) {
    if (!LEGAL_NAME.test(name)) yield 'toolUse.name failed to satisfy its pattern.';
    if (!LEGAL_NAME.test(toolUseId)) yield 'toolUse.toolUseId failed to satisfy its pattern.';
    if (!isObject(input)) yield 'toolUse.input must be a JSON object.';
  }
  for (const { status, content } of results) {
    if (status && !/claude|nova/.test(modelId)) yield "This model doesn't support the status field.";
    if (status === 'error' && content.length === 0) yield 'Content cannot be empty when status is error.';
    if (content.some((block: Json) => 'json' in block && !isObject(block.json))) yield 'json must be a JSON object.';
  }

  const documentNames = pick(everyBlock, 'document').map((document) => document.name);
  if (!documentNames.every((name) => LEGAL_DOCUMENT_NAME.test(name))) yield 'The document name has illegal characters.';
  if (hasRepeats(documentNames)) yield "Messages can't contain duplicate document names.";

  if (toolConfig?.tools.length === 0) yield 'toolConfig.tools must not be empty.';
  for (const { name, description, inputSchema } of pick(toolConfig?.tools, 'toolSpec')) {
    if (!LEGAL_NAME.test(name)) yield 'toolSpec.name failed to satisfy its pattern.';
    if (description === '') yield 'toolSpec.description must not be empty.';
    if (inputSchema.json.type !== 'object') yield 'inputSchema.json.type must be object.';
  }
}

function* problemsInMessage(modelId: string, message: Json, previous: Json): Generator<string> {
  const { role, content } = message;
  if (role === previous?.role) yield 'A conversation must alternate between user and assistant roles.';
  if (content.length === 0) yield 'The content field is empty.';
  const answered = idsOf(message, 'toolResult');
  if (answered.toSorted().join() !== idsOf(previous, 'toolUse').toSorted().join()) {
    yield 'Expected exactly one toolResult for each toolUse of the previous turn.';
  }
  if (!content.slice(0, answered.length).every((block: Json) => block.toolResult))
    yield 'Tool results must come first.';
  const toolBlocks = answered.length + idsOf(message, 'toolUse').length;
  if (/llama/.test(modelId) && toolBlocks > 0 && toolBlocks < content.length) {
    yield 'Conversation blocks and tool result blocks cannot be provided in the same turn.';
  }
  if (pick(content, 'document').length > 0 && pick(content, 'text').length === 0) {
    yield 'A text block must be included when using documents.';
  }
}

function* problemsInMedia(modelId: string, { role, content }: Json): Generator<string> {
  const inResults = pick(pick(content, 'toolResult'), 'content');
  const [images = [], documents = [], videos = [], audio = []] = ['image', 'document', 'video', 'audio'].map((kind) =>
    pick([...content, ...inResults], kind),
  );
  const bytesOf = ({ source }: Json) => Buffer.from(source.bytes ?? '', 'base64');
  if (role !== 'user' && images.length + documents.length > 0) yield 'Only a user may send images and documents.';
  if (images.length > 20) yield 'Too many images in a message.';
  if (documents.length > 5) yield "You can't include more than 5 documents in a message.";
  if (images.length > 0 && TEXT_ONLY.test(modelId)) yield "This model doesn't support the image content block.";
  if (videos.length + audio.length > 0 && !/nova/.test(modelId)) yield "This model doesn't support video or audio.";
  if (inResults.some((block) => block.image) && /llama|deepseek/.test(modelId)) {
    yield "This model doesn't support the image field in a toolResult.";
  }
  for (const image of images) {
    if (!/^(png|jpeg|gif|webp)$/.test(image.format)) yield 'image.format failed to satisfy its enum value set.';
    if (image.source.s3Location) continue;
    const bytes = bytesOf(image);
    if (bytes.length === 0 || bytes.includes('corrupt')) yield 'Could not process image.';
    if (bytes.length > 3.75 * 2 ** 20) yield 'image exceeds 5 MB maximum.';
    if (bytes.includes('PNG') && image.format !== 'png') yield 'Image does not match the provided media type.';
  }
  for (const document of documents) {
    if (!/^(pdf|csv|docx?|xlsx?|html|txt|md)$/.test(document.format))
      yield 'document.format failed to satisfy its enum.';
    const bytes = bytesOf(document);
    if (bytes.length === 0 || bytes.includes('corrupt')) yield 'The PDF specified was not valid.';
    if (bytes.length > 4.5 * 2 ** 20 && document.format !== 'pdf') yield 'The maximum document size is 4.5 MB.';
  }
}

function* problemsInCaching({ modelId, messages = [], system = [], toolConfig }: Json): Generator<string> {
  const points = pick([...(toolConfig?.tools ?? []), ...system, ...pick(messages, 'content')], 'cachePoint');
  if (points.length > 4) yield 'A maximum of 4 blocks with cache_control may be provided.';
  if (points.length > 0 && /llama|deepseek/.test(modelId)) yield 'This model does not allow prompt caching.';
  if (/nova/.test(modelId) && pick(toolConfig?.tools, 'cachePoint').length > 0) {
    yield 'Malformed input request: extraneous key [cachePoint] is not permitted.';
  }
  if (messages.some(({ content }: Json) => content[0]?.cachePoint)) yield 'There is nothing available to cache.';
}

function* problemsInReasoning(request: Json): Generator<string> {
  const { modelId, messages = [] } = request;
  let isFirst = true;
  for (const [index, { role, content }] of messages.entries()) {
    const thoughts = pick(content, 'reasoningContent');
    if (thoughts.length === 0) continue;
    if (role === 'user' || /deepseek|llama/.test(modelId)) yield 'User messages cannot contain reasoning content.';
    if (!/claude/.test(modelId)) continue;
    if (thoughts.length === content.length) yield 'The final block in an assistant message cannot be `thinking`.';
    const [prefix, previous] = signatureFor({ ...request, messages: messages.slice(0, index) }).split('.');
    for (const { reasoningText, redactedContent } of thoughts) {
      if (Buffer.from(redactedContent ?? '', 'base64').includes('hookbus'))
        yield 'Invalid `data` in `redacted_thinking`.';
      if (!reasoningText) continue;
      if (!reasoningText.signature) yield 'thinking.signature: Field required.';
      const [signedPrefix, signedPrevious] = String(reasoningText.signature).split('.');
      if (BINDS_REASONING.test(modelId) && (signedPrefix !== prefix || (!isFirst && signedPrevious !== previous))) {
        yield `messages.${index}.content.0: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`;
      }
    }
    isFirst = false;
  }
}

/**
 * Binds reasoning to the system prompt, the tools, the earlier messages and the reasoning before it. So reasoning can be
 * dropped from the start of a conversation, but not from its middle. Cache points don't count.
 */
export function signatureFor({ system = [], toolConfig, messages }: Json): string {
  const digest = (value: unknown) => createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 12);
  const bound = (blocks: Json[] = []) => blocks.filter((block) => !block.cachePoint && !block.reasoningContent);
  const prefix = [bound(system), bound(toolConfig?.tools), messages.map(({ content }: Json) => bound(content))];
  return `${digest(prefix)}.${digest(pick(pick(messages, 'content'), 'reasoningContent').at(-1) ?? null)}`;
}
