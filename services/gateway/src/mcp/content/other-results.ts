import { isPlainObject } from 'hookbus/internal/values';
import { z } from 'zod';
import { blockSchema, resourceSchema, toHookBlocks, toMcpBlock } from './blocks.js';
import { type Form, readAnswer } from './form.js';

const contentsSchema = z.object({ contents: z.array(resourceSchema) });
const promptSchema = z.object({
  description: z.string().optional(),
  messages: z.array(z.object({ role: z.enum(['user', 'assistant']), content: blockSchema })),
});

/** The block that hooks get before each resource's own. */
const HEADING = /^Resource: (.*)\n$/;

const resource: Form = {
  read(given) {
    const result = readAnswer(contentsSchema, given);
    return { result, blocks: toHookBlocks(result.contents.map((resource) => ({ type: 'resource', resource }))) };
  },
  write(blocks, _answer, params) {
    let { uri } = params;
    const contents = blocks.map(toMcpBlock).flatMap((block): object[] => {
      const heading = block.type === 'text' && HEADING.exec(block.text);
      if (heading) {
        uri = heading[1];
        return [];
      }
      if (block.type === 'resource') return [{ ...block.resource, uri }];
      if ('data' in block) return [{ uri, mimeType: block.mimeType, blob: block.data }];
      return [{ uri, text: block.type === 'text' ? block.text : JSON.stringify(block) }];
    });
    return { contents };
  },
};

/** A prompt's blocks, each with who says it. The description has no role. */
function partsOf({ description, messages }: z.output<typeof promptSchema>) {
  const said = messages.flatMap(({ role, content }) => toHookBlocks([content]).map((block) => ({ role, block })));
  return description === undefined ? said : [{ role: undefined, block: { text: description } }, ...said];
}

const prompt: Form = {
  read(given) {
    const result = readAnswer(promptSchema, given);
    return { result, blocks: partsOf(result).map(({ block }) => block) };
  },
  write(blocks, answer) {
    const parts = answer?.blocks.length === blocks.length && partsOf(answer.result as z.output<typeof promptSchema>);
    // Once a hook has added or removed a block, nothing says whose words the others were.
    const all = blocks.map((block, index) => ({ role: parts ? parts[index]?.role : 'user', block }));
    return {
      description: all.find(({ role }) => !role)?.block.text,
      messages: all.filter(({ role }) => role).map(({ role, block }) => ({ role, content: toMcpBlock(block) })),
    };
  },
};

/** Hooks get the whole answer as one `json` block. */
const json: Form = {
  read: ({ _meta, ...result }) => ({ result, blocks: [{ json: result }] }),
  write: ([first, ...more]) => (isPlainObject(first?.json) && more.length === 0 ? first.json : undefined),
};

/** What hooks call such a request. A policy can't name a tool with a slash. */
export function toolNameFor(method: string): string {
  return `mcp_${method.replaceAll('/', '_')}`;
}

/** By method, the requests that hooks judge as if they were tool calls. */
export const OTHER_REQUESTS: ReadonlyMap<string, Form> = new Map([
  ['resources/read', resource],
  ['resources/list', json],
  ['resources/templates/list', json],
  ['resources/subscribe', json],
  ['resources/unsubscribe', json],
  ['prompts/get', prompt],
  ['prompts/list', json],
  ['completion/complete', json],
]);
