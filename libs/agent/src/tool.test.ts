import { SetupError } from 'hookbus';
import { ScriptedModel } from 'hookbus/models';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { Agent } from './agent.js';
import { tool, toolContent } from './tool.js';

const define = (definition) =>
  tool({ name: 'it', description: 'A tool', inputSchema: z.object({}), run() {}, ...definition });

/** The result that the model reads after calling the tool. */
async function call(definition, input = {}) {
  const model = new ScriptedModel([{ toolUses: [{ name: 'it', input, toolUseId: 'call' }] }, 'done']);
  await new Agent({ model, tools: [define(definition)], sessionId: 's' }).invoke('hi', { attributes: { tenant: 't' } });
  return model.requests[1].messages[2].content[0].toolResult;
}

const errorOf = (says) => ({ status: 'error', content: [{ text: expect.stringMatching(says) }] });
const jsonSchema = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };

test('shows the model the input side of a zod schema, and hands the tool the parsed side', async () => {
  const inputSchema = z.object({ n: z.string().transform(Number), unit: z.string().default('m') });
  expect(define({ inputSchema }).spec).toEqual({
    name: 'it',
    description: 'A tool',
    inputSchema: {
      type: 'object',
      properties: { n: { type: 'string' }, unit: { type: 'string', default: 'm' } },
      required: ['n'],
    },
  });
  expect((await call({ inputSchema, run: (input) => input }, { n: '2' })).content).toEqual([
    { json: { n: 2, unit: 'm' } },
  ]);
});

test.for([
  ['zod', z.object({ n: z.number() })],
  ['JSON Schema', jsonSchema],
  ['JSON Schema draft 7', { $schema: 'http://json-schema.org/draft-07/schema#', ...jsonSchema }],
])('only input that fits reaches a tool with a schema in %s', async ([, inputSchema]) => {
  const run = vi.fn();
  expect(await call({ inputSchema, run }, { n: 'one' })).toMatchObject(errorOf(/number/));
  expect(await call({ inputSchema, run }, { n: 1 })).toMatchObject({ status: 'success' });
  const context = expect.objectContaining({ sessionId: 's', attributes: { tenant: 't' } });
  expect(run.mock.calls).toEqual([
    [
      { n: 1 },
      {
        toolUseId: 'call',
        context,
        invocationState: {},
        delegate: expect.any(Function),
        signal: expect.any(AbortSignal),
      },
    ],
  ]);
});

test('two JSON Schemas with one $id do not get mixed up', async () => {
  const $id = 'urn:example:input';
  expect(await call({ inputSchema: { $id, ...jsonSchema } })).toMatchObject({ status: 'error' });
  expect(await call({ inputSchema: { $id, type: 'object' } })).toMatchObject({ status: 'success' });
});

test.for(['{"n":', '{"n": 9007199254740993}'])('the input %s never reaches the tool', async (input) => {
  const run = vi.fn();
  expect(await call({ run }, input)).toMatchObject({ status: 'error' });
  expect(run).not.toHaveBeenCalled();
});

const image = { image: { format: 'png', source: { bytes: Uint8Array.of(1) } } };

test.for([
  ['text', 'hello', [{ text: 'hello' }]],
  ['nothing', undefined, []],
  ['null', null, [{ json: null }]],
  ['a list', [0, false], [{ json: [0, false] }]],
  ['a date', { at: new Date(0), gone: undefined }, [{ json: { at: '1970-01-01T00:00:00.000Z' } }]],
  [
    'an instance of a class',
    new (class Row {
      id = 1;
    })(),
    [{ json: { id: 1 } }],
  ],
  ['several blocks', toolContent({ text: 'See' }, image), [{ text: 'See' }, image]],
])('a tool may return %s', async ([, output, content]) => {
  expect(await call({ run: async () => output })).toStrictEqual({ toolUseId: 'call', status: 'success', content });
});

const circular = {};
circular.self = circular;

test.for([
  ['a Map', new Map([[1, 2]])],
  ['a bigint', { id: 1n }],
  ['NaN', Number.NaN],
  ['a cycle', circular],
  ['an unknown block', toolContent({ picture: 1 })],
])('when a tool returns %s, the model learns that it ran', async ([, output]) => {
  expect(await call({ run: () => output })).toMatchObject(errorOf(/^The tool ran, but/));
});

test.for([
  [new Error('disk full'), /^disk full$/],
  [new RangeError(), /^RangeError$/],
  ['just text', /^just text$/],
])('what a tool throws reaches the model as an error: %s', async ([thrown, says]) => {
  expect(await call({ run: () => Promise.reject(thrown) })).toMatchObject(errorOf(says));
});

test.for([
  ['a name with a space', { name: 'run sql' }, /name/],
  ['no description', { description: undefined }, /description/],
  ['no function', { run: undefined }, /run function/],
  ['no schema', { inputSchema: undefined }, /inputSchema/],
  ['a schema of a string', { inputSchema: z.string() }, /object/],
  ['a zod shape without z.object', { inputSchema: { n: z.number() } }, /zod 4 object/],
  ['a zod type that JSON lacks', { inputSchema: z.object({ at: z.date() }) }, /Date/],
  ['a malformed JSON Schema', { inputSchema: { type: 'object', required: 'n' } }, /required/],
  ['an asynchronous JSON Schema', { inputSchema: { ...jsonSchema, $async: true } }, /\$async/],
])('refuses a tool with %s', ([, definition, says]) => {
  expect(() => define(definition)).toThrow(SetupError);
  expect(() => define(definition)).toThrow(says);
});
