import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Agent } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';
import { afterAll, expect, test } from 'vitest';
import { read } from '../../libs/testing/src/conformance/conversation.js';
import { writeDocExamples } from '../support/doc-examples.js';

const folder = writeDocExamples();
afterAll(() => rmSync(folder, { recursive: true }));

async function streamThrough(example, chunks) {
  const { default: provider } = await import(join(folder, example));
  return read(new Agent({ model: new ScriptedModel([{ chunks, delayMs: 0 }]), hooks: [provider] }).stream('hi'));
}

test('house-style.ts rewrites a sentence, and stops the reply at the next', async () => {
  const chunks = ['Project Fal', 'con is near. Have a full', ' refund. ', 'Bye.'];
  expect(await streamThrough('house-style.ts', chunks)).toEqual(['our next release is near. ', '<reset>', '<result>']);
});

test('order-numbers.ts holds back only a number that may go on', async () => {
  const pieces = ['See ', '[order] and ', '[order]', '<result>'];
  expect(await streamThrough('order-numbers.ts', ['See #', '12', '3 and #4'])).toEqual(pieces);
});
