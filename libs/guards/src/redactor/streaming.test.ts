import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { textOf } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { describe, expect, test } from 'vitest';
import { CHANGED, UNCHANGED } from '../../test/redaction-cases.js';
import { PLACES, useNats } from '../../test/rig.js';
import { Redactor } from './redactor.js';

const { place } = useNats();

/** Streams a reply through an agent, with a turn of the event loop after each chunk. */
async function stream(placed, chunks: string[]) {
  const pieces: string[] = [];
  /** For each chunk, what the caller had read when the next one came. */
  const readAfter: string[] = [];
  async function generate(_request, { onText }) {
    for (const chunk of chunks) {
      onText(chunk);
      await setImmediate();
      readAfter.push(pieces.join(''));
    }
    return { message: { role: 'assistant', content: [{ text: chunks.join('') }] }, stopReason: 'end_turn' };
  }
  const agent = new Agent({ name: 'clerk', model: { modelId: 'm', provider: 'p', generate }, ...placed });
  for await (const event of agent.stream('Go')) if (event.type === 'text') pieces.push(event.text);
  return { read: pieces.join(''), stored: textOf(agent.messages.at(-1)), pieces, readAfter };
}

const samples = [...CHANGED.map(([text]) => text), ...UNCHANGED];
// biome-ignore format: a long list of short words
const FRAGMENTS = [
  'password', 'API key', 'DB_PASS', 'token', ' is ', ': ', '=', ' := ', '"', "'", '`', '\\"', '**', ',', '.', ';',
  '&', '@', '-', '(', ')', '[', ']', ' ', '  ', '\n', '\r\n', '\n  ', '\\n', '\\', '\x1b[0m', '\x1b[', '\u00a0', '😀',
  '𝒜', '用户', 'é', 'x1', 'hunter2', 'the', 'tel ', ' fax', '4111', ' 1111', '4111111111111111', '+44 20 7946 0958',
  '415-555-0132', '020 7946 0958', '192.0.2.7', 'ann@example.com', 'GB82WEST12345698765432', '0', '12',
  'my pin', 'cvv', '2FA code', "'s ", 'PIN', '4821', '%25', '%2540', '%3D', 'Client(', ' for ', 'if (', ' == ', ' +\n', '0x1f, ', '/', 'key', '_api',
  'a1B2kQ7zx9Y8wV3ua1B2kQ7zx9Y8wV3u', 'MHcCAQEE', ' -u ',
];
const sample = fc.constantFrom(...samples);
const partOfSample = fc
  .tuple(sample, fc.nat(60), fc.nat(120))
  .map(([text, start, length]) => text.slice(start, start + length));

/** Whole cases, torn ones and their syntax, glued together. */
const textsWith = (fragments: string[]) =>
  fc
    .array(fc.oneof(sample, partOfSample, { arbitrary: fc.constantFrom(...fragments), weight: 4 }), {
      minLength: 1,
      maxLength: 12,
    })
    .map((parts) => parts.join(''))
    .filter((text) => text.trim() !== '');
const chunkSizes = fc.array(
  fc.oneof({ arbitrary: fc.integer({ min: 1, max: 4 }), weight: 3 }, fc.integer({ min: 1, max: 60 })),
  { minLength: 1 },
);

function split(text: string, sizes: number[]): string[] {
  const chunks: string[] = [];
  for (let start = 0; start < text.length; start += chunks.at(-1).length) {
    chunks.push(text.slice(start, start + sizes[chunks.length % sizes.length]));
  }
  return chunks;
}

async function expectSameForAnySplit(placed, texts, numRuns: number) {
  const property = fc.asyncProperty(texts, chunkSizes, async (text: string, sizes) => {
    const whole = await stream(placed, [text]);
    const { read, stored } = await stream(placed, split(text, sizes));
    expect({ read, stored, storedWhole: whole.stored }).toEqual({
      read: whole.read,
      stored: whole.read,
      storedWhole: whole.read,
    });
  });
  await fc.assert(property, { seed: Number(process.env.HOOKBUS_TEST_SEED ?? 1), numRuns });
}

describe('however a reply is split, the caller reads what the whole text gives, and that is stored', () => {
  test.each([
    ['local', 150],
    ['remote', 10],
  ])('%s', async (where, runs) => {
    await expectSameForAnySplit(
      await place(where, new Redactor({ regions: ['US', 'GB'] })),
      textsWith(FRAGMENTS),
      runs,
    );
  });

  test("with a user's patterns", async () => {
    const patterns = {
      block: /<s>[\s\S]*?<\/s>/,
      behind: /(?<=staff )\d+/i,
      ahead: /\d\d(?= years)/,
      leading: /(?=qa)q?a+/,
      unless: /\bq\w+(?! ok)/,
      twice: /\b(\w{2,5}) \1\b/,
      line: /^note .*$/m,
      start: /^x1/,
      faces: /\p{Emoji_Presentation}{2}/u,
      part: /id (?<value>\d+) end/,
    };
    const words = [
      '<s>',
      '</s>',
      'staff ',
      '12',
      ' years',
      'qa',
      ' ok',
      'the',
      ' ',
      '\n',
      'note ',
      'x1',
      '😀',
      'id ',
      ' end',
      '\\n',
    ];
    await expectSameForAnySplit(
      { hooks: [new Redactor({ patterns })] },
      textsWith([...words, ...words, ...FRAGMENTS.slice(0, 20)]),
      80,
    );
  });
});

test('a lookbehind reads the text as it was, even where that has been replaced', async () => {
  const hooks = [new Redactor({ patterns: { ticket: /TCK-\d+/, owner: /(?<=\d by )\w+/ } })];
  const { read } = await stream({ hooks }, 'See TCK-42 by ann, and then the rest.'.split(''));
  expect(read).toBe('See [TICKET] by [OWNER], and then the rest.');
});

describe('one character at a time', () => {
  const hooks = [new Redactor({ patterns: { ticket: /TCK-\d+/ } })];
  test.each(CHANGED)('%j is redacted', async (text, redacted) => {
    expect((await stream({ hooks }, text.split(''))).read).toBe(redacted);
  });
});

test.each([
  'Hello! I can help you reset your password today. The key thing is to call us at noon, and bring 2 cards.',
  "Password resets are easy: it's a secret link, which we send in 2024 or so. Use curl to get a token today.",
  '您好，我可以帮助您重置密码并且查看您的订单状态',
])('ordinary prose is at most three tokens late: %s', async (prose) => {
  const tokens = prose.match(/ ?[A-Za-z']+| ?\d{1,3}|./g);
  const placed = { hooks: [new Redactor()] };
  const { readAfter } = await stream(placed, tokens);
  for (const [index, read] of readAfter.entries()) {
    expect(read.length).toBeGreaterThanOrEqual(tokens.slice(0, Math.max(0, index - 2)).join('').length);
  }
});

test.each(PLACES)('%s: an async detector sees each value whole, and the reply still streams', async (where) => {
  async function names(text: string) {
    await setImmediate();
    return [...text.matchAll(/Dr\. Ann\sO'Neil/g)].map(({ index, 0: name }) => ({
      start: index,
      end: index + name.length,
      label: 'name',
    }));
  }
  const text = "It was Dr. Ann\nO'Neil who wrote from ann@example.com about it. ".repeat(12);
  const placed = await place(where, new Redactor({ detectors: [{ find: names, maxLength: 20 }] }));
  for (const size of [1, 7, 50]) {
    const { read, stored, pieces } = await stream(placed, split(text, [size]));
    expect([read, stored]).toEqual(Array(2).fill('It was [NAME] who wrote from [EMAIL] about it. '.repeat(12)));
    // A worker's round trips decide how the chunks are gathered into pieces.
    expect(pieces.length).toBeGreaterThan(where === 'local' ? 2 : 0);
  }
});
