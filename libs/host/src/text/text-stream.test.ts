// What depends on when text arrives. The table in hookbus/conformance covers the rest, on every host.
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { AfterModelCallEvent, ModelTextEvent } from 'hookbus';
import { expect, test } from 'vitest';
import { Host } from '../host.js';

const ANY = { split: 'any' };

/** An open model step, which the test feeds as a model would. Each hook is `[kind, function, options]`. */
async function streamTo(hooks, start = {}) {
  const after = [];
  const registerHooks = (registry) => {
    for (const [kind, run, options] of hooks) registry[`add${kind}`](ModelTextEvent, run, options);
    registry.addCallback(AfterModelCallEvent, (event) => void after.push({ ...event }), { holdStream: false });
  };
  const shown = [];
  const conversation = { history: [] };
  const onProgress = (event) => shown.push(event.text ?? `<${event.type}>`);
  const host = new Host({ hooks: [{ name: 'test', registerHooks }] });
  const invocation = await host.begin({}, { conversation, onProgress, ...start });
  await invocation.input([{ role: 'user', content: [{ text: 'hi' }] }]);
  const step = await invocation.model({ modelId: 'm' });
  async function feed(...chunks) {
    for (const chunk of chunks) {
      step.text(chunk);
      await nextTurn();
    }
  }
  async function settle(...texts) {
    const message = { role: 'assistant', content: texts.map((text) => ({ text })) };
    return step.settle({ reply: { message, stopReason: 'end_turn' } });
  }
  return { invocation, step, shown, after, conversation, feed, settle };
}

function noting(pieces, options) {
  return ['Callback', ({ text, final, preceding }) => void pieces.push([text, final, preceding]), options];
}

function holding(kind, hold) {
  return [kind, (event) => void Object.assign(event, { hold }), ANY];
}

test('a sentence goes to the caller as soon as it has passed, and an abbreviation ends none', async () => {
  const pieces = [];
  const { feed, settle, shown } = await streamTo([noting(pieces)]);
  const chunks = ['Ask Dr. ', 'No, "v1.2."', ' Then', ' go\n好。', 'x'];
  await feed(...chunks);
  expect(shown).toEqual(['Ask Dr. No, "v1.2." ', 'Then go\n好。']);
  await settle(chunks.join(''));
  expect(pieces.at(-1)).toEqual(['x', true, 'Ask Dr. No, "v1.2." Then go\n好。']);
});

test.each(['नमस्ते। ', 'كيف حالك؟ ', 'شکریہ۔ ', 'ሰላም። '])(
  'a sentence in another script ends too: %s',
  async (sentence) => {
    const { feed, shown } = await streamTo([noting([])]);
    await feed(...sentence.split(''), 'x');
    expect(shown).toEqual([sentence]);
  },
);

test('text that comes during a hop goes with the next one', async () => {
  const pieces = [];
  let answer;
  const slow = ({ text }) => {
    pieces.push(text);
    return pieces.length === 1 ? new Promise((resolve) => (answer = resolve)) : undefined;
  };
  const { feed, shown } = await streamTo([['Guard', slow, ANY]]);
  await feed('a', 'b', 'c', 'd');
  expect(shown).toEqual([]);
  answer();
  await nextTurn();
  expect(pieces).toEqual(['a', 'bcd']);
  expect(shown).toEqual(['a', 'bcd']);
});

test('the caller gets only what every guard has let go, and never half a character', async () => {
  const { feed, settle, shown } = await streamTo([holding('Guard', 1), holding('Guard', 3)]);
  await feed('ab\ud83d', '\ude00cd', 'e');
  expect(shown).toEqual(['a', 'b', '😀']);
  await settle('ab😀cde');
  expect(shown.join('')).toBe('ab😀cde');
});

test('a hook that holds a long text reads it a bounded number of times', async () => {
  let read = 0;
  const holdAll = (event) => {
    read += event.text.length;
    event.hold = event.text.length;
  };
  const { feed, settle, shown } = await streamTo([['Callback', holdAll, ANY]]);
  const chunks = Array(10_000).fill('0123456789');
  await feed(...chunks);
  await settle(chunks.join(''));
  expect(shown).toEqual([chunks.join('')]);
  expect(read).toBeLessThan(25 * 100_000);
});

test('each block of text has its own last piece, and one of which nothing is left is dropped', async () => {
  const pieces = [];
  const drop = (event) => void (event.text = event.text.replace('two', ''));
  const { step, feed, settle, shown } = await streamTo([['Callback', drop], noting(pieces)]);
  await feed('one');
  step.endText();
  step.endText();
  await feed('two');
  expect(shown).toEqual(['one']);
  const { message } = await settle('one', 'two', 'three');
  expect(pieces).toEqual(['one', 'two', 'three'].map((text) => [text, true, '']));
  expect(message.content).toEqual([{ text: 'one' }, { text: 'three' }]);
});

test('text with citations is judged like any other, and keeps them', async () => {
  const shout = (event) => void (event.text = event.text.toUpperCase());
  const { step, feed, shown } = await streamTo([['Callback', shout, ANY]]);
  const cited = (text) => [{ citationsContent: { content: [{ text }], citations: [{ title: 'Atlas' }] } }];
  await feed('one');
  const reply = { message: { role: 'assistant', content: cited('one') }, stopReason: 'end_turn' };
  expect((await step.settle({ reply })).message.content).toEqual(cited('ONE'));
  expect(shown).toEqual(['ONE']);
});

test('a reply that is not what the model streamed is judged from its start', async () => {
  const shout = (event) => void (event.text = event.text.toUpperCase());
  const { feed, settle, shown } = await streamTo([['Callback', shout, ANY]]);
  await feed('one');
  expect((await settle('two')).message.content).toEqual([{ text: 'TWO' }]);
  expect(shown).toEqual(['ONE', '<reset>', 'TWO']);
});

test('a cancel stops the model, takes back what was shown, and reports what the model had used', async () => {
  const refuse = (event) => void Object.assign(event, { cancel: event.text.includes('bad') });
  const { invocation, step, feed, shown, after, conversation } = await streamTo([['Guard', refuse]]);
  const verdict = step.run(() => feed('Fine. ', 'Not bad. ', 'More. ').then(() => new Promise(() => {})));

  expect(await verdict).toMatchObject({ type: 'refused', by: { service: 'test' } });
  expect([step.signal.aborted, shown, conversation.history.length]).toEqual([true, ['Fine. ', '<reset>'], 1]);
  expect(after).toMatchObject([{ outcome: 'cancelled', stopResponse: undefined, usage: { outputTokens: 4 } }]);
  expect((await invocation.end()).stopReason).toBe('cancelled');
});

test('held text is dropped when the model fails', async () => {
  const { step, feed, shown } = await streamTo([holding('Callback', 3)]);
  await feed('a key');
  await expect(step.settle({ error: new Error('cut') })).rejects.toThrow('cut');
  expect(shown).toEqual(['a ', '<reset>']);
});

test('an abort while the last piece is judged ends the hop, and no hook gets the unjudged reply', async () => {
  const controller = new AbortController();
  let hookSignal;
  const hang = ({ signal }) => {
    hookSignal = signal;
    controller.abort(new Error('gone'));
    return new Promise(() => {});
  };
  const { settle, shown, after } = await streamTo([['Callback', hang]], { signal: controller.signal });
  await expect(settle('secret')).rejects.toThrow('gone');
  expect([hookSignal.aborted, shown]).toEqual([true, []]);
  expect(after).toMatchObject([{ outcome: 'error', error: { code: 'aborted' }, stopResponse: undefined }]);
});

test('callbacks that are at work at the same time keep what each other wrote', async () => {
  const counting = (key) => async (event) => {
    await nextTurn();
    event.invocationState[key] = (event.invocationState[key] ?? 0) + event.text.length;
  };
  const { feed, settle, after } = await streamTo(['a', 'b'].map((key) => ['Callback', counting(key), ANY]));
  await feed(...'abcdef'.split(''));
  await settle('abcdef');
  expect(after[0].invocationState).toEqual({ a: 6, b: 6 });
});

test('whatever the split, the holds and the pace, every hook and the caller get the whole text once', async () => {
  const text = fc.string({ unit: fc.constantFrom('a', ' ', '.', '\n', '😀', '。'), minLength: 1, maxLength: 40 });
  const hook = fc.record({
    kind: fc.constantFrom('Callback', 'Guard'),
    split: fc.constantFrom('any', 'sentence'),
    holds: fc.array(fc.nat(6), { minLength: 1 }),
    turns: fc.nat(2),
  });
  const property = fc.asyncProperty(
    text,
    fc.array(fc.nat(60)),
    fc.array(hook, { maxLength: 4 }),
    async (whole, cuts, plans) => {
      const ends = [...cuts.toSorted((a, b) => a - b), whole.length + 60];
      const judged = plans.map(() => []);
      const hooks = plans.map(({ kind, split, holds, turns }, index) => {
        const run = async (event) => {
          for (let turn = 0; turn < turns; turn++) await nextTurn();
          judged[index].push([event.preceding + event.text, event.final, event.text.isWellFormed()]);
          event.hold = holds[judged[index].length % holds.length];
        };
        return [kind, run, { split }];
      });
      const { feed, settle, shown } = await streamTo(hooks);
      await feed(...ends.map((end, index) => whole.slice(ends[index - 1] ?? 0, end)));
      await settle(whole);

      expect(shown.join('')).toBe(whole);
      for (const pieces of judged) {
        expect(pieces.at(-1)).toEqual([whole, true, true]);
        for (const [known, final, wellFormed] of pieces.slice(0, -1)) {
          expect([whole.startsWith(known), final, wellFormed]).toEqual([true, false, true]);
        }
      }
    },
  );
  await fc.assert(property, { seed: 12, numRuns: 400 });
});
