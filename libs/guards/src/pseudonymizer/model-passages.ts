import type { ContentBlock, ToolResultBlock } from 'hookbus';
import { type Fields, isPlainObject } from 'hookbus/internal/values';
import { JsonRewriter } from '../detection/json.js';
import { inputPassage, type JsonPassage, passagesOf, type TextPassage } from '../passages.js';

/** The keywords of a JSON Schema that hold prose or data. The others are its structure. */
const SCHEMA_PROSE = ['description', 'title', 'default', 'const', 'enum', 'examples'];
const SCHEMAS_BY_NAME = ['properties', 'patternProperties', '$defs', 'definitions'];

/** All that a model reads in these blocks, but for binary media, ids and names of tools. */
export function modelPassagesOf(blocks: readonly (ContentBlock & ToolResultBlock)[]): (TextPassage | JsonPassage)[] {
  return blocks.flatMap((block) => {
    const { toolUse, toolResult, reasoningContent, document, searchResult } = block;
    if (toolUse) return [inputPassage(toolUse)];
    if (toolResult) return modelPassagesOf(toolResult.content);
    // The model wrote signed reasoning itself, with tokens, and its provider refuses it after any edit.
    const reasoning = reasoningContent?.reasoningText;
    if (reasoning) return reasoning.signature ? [] : [reasoning];
    const passages = passagesOf([block]);
    if (searchResult) return [...passages, ...textsAt(searchResult, ['title', 'source'])];
    if (!document) return passages;
    return [...passages, namePassage(document), ...textsAt(document, ['context'])];
  });
}

/** The descriptions and sample values in a tool's specification. */
export function proseOf(schema: unknown): TextPassage[] {
  if (Array.isArray(schema)) return schema.flatMap(proseOf);
  if (!isPlainObject(schema)) return [];
  return Object.entries(schema).flatMap(([keyword, value]) => {
    if (SCHEMA_PROSE.includes(keyword)) return textsAt(schema, [keyword]);
    // Here the keys are names, and a property may well be called "title".
    return proseOf(SCHEMAS_BY_NAME.includes(keyword) && isPlainObject(value) ? Object.values(value) : value);
  });
}

/** Rewrites each string, number and key. */
export function rewriteJson<T>(value: T, rewrite: (text: string) => string): T {
  return new JsonRewriter(rewrite, () => undefined).value(value) as T;
}

/** The strings under these keys, at any depth. */
function textsAt(owner: object, keys = Object.keys(owner)): TextPassage[] {
  const fields = owner as Fields;
  return keys.flatMap((key) => {
    const value = fields[key];
    if (typeof value !== 'string') return Array.isArray(value) || isPlainObject(value) ? textsAt(value) : [];
    return {
      get text() {
        return fields[key] as string;
      },
      set text(text) {
        fields[key] = text;
      },
    };
  });
}

function namePassage(document: { name: string }): TextPassage {
  return {
    get text() {
      return document.name;
    },
    // Bedrock refuses an underscore in a document's name.
    set text(name) {
      document.name = name.replaceAll('_', '-');
    },
  };
}
