import { setTimeout as delay } from 'node:timers/promises';
import { BeforeToolCallEvent, ModelTextEvent } from 'hookbus';
import { describe, expect, it } from 'vitest';
import { callback, fail, guard } from '../conformance/providers.js';
import { fire } from './fire.js';
import { fireEverySplit, fireStream } from './fire-stream.js';

const ANY = { split: 'any' } as const;
const mask = (event) => void (event.text = event.text.replaceAll('secret', '***'));
const refuse = (event) => void (event.cancel = event.text.includes('secret'));
const holdLastWord = (event) => void (event.hold = /\w*$/.exec(event.text)[0].length);
const careful = callback('mask', ModelTextEvent, (event) => (mask(event), holdLastWord(event)), ANY);

describe('fire', () => {
  it('gives a hook one piece, which is final unless the test says otherwise', async () => {
    const { event } = await fire(careful, ModelTextEvent, { text: 'A secret, a sec', final: false });
    expect(event).toMatchObject({ text: 'A ***, a sec', hold: 3, final: false, preceding: '' });
    expect((await fire(careful, ModelTextEvent)).event.final).toBe(true);
    await expect(fire(careful, ModelTextEvent, { hold: 1 } as never)).rejects.toThrow('only a hook sets hold');
  });

  it.each([ModelTextEvent, BeforeToolCallEvent])('takes and gives conversationState on $name', async (type) => {
    const count = callback('count', type, ({ conversationState: state }) => void state.n++, { history: true });
    expect((await fire(count, type, { conversationState: { n: 1 } })).event.conversationState).toEqual({ n: 2 });
  });
});

describe('fireStream', () => {
  it('gives what the caller gets, piece by piece', async () => {
    expect(await fireStream(careful, ['A sec', 'ret and', ' more'])).toMatchObject({
      outcome: 'passed',
      text: 'A *** and more',
      released: ['A ', '*** ', 'and more'],
      decisions: [{ service: 'mask', outcome: 'changed', changed: ['text'] }],
    });
  });

  it('gives what was let go before a cancel', async () => {
    expect(await fireStream(guard('policy', ModelTextEvent, refuse), ['Fine. A sec', 'ret. ', 'More'])).toMatchObject({
      outcome: 'cancelled',
      text: 'Fine. ',
      cancelledBy: { service: 'policy' },
    });
  });

  it('starts from the given state and caller, and tells when no hook ran', async () => {
    const note = ({ notes, context, text }) => void notes.seen.push(`${context.attributes.user}: ${text}`);
    const noter = callback('noter', ModelTextEvent, note, { agents: ['chat'] });
    const input = { notes: { seen: [] } };
    const { notes } = await fireStream(noter, ['One. ', 'Two'], input, { agent: 'chat', attributes: { user: 'ann' } });
    expect(notes.seen).toEqual(['ann: One. ', 'ann: Two']);
    expect((await fireStream(noter, ['One'], input)).outcome).toBe('unmatched');
  });

  it.each([{}, { onFailure: 'continue' }, { shadow: true }])('rejects if a hook with %j fails', async (options) => {
    const broken = guard('broken', ModelTextEvent, fail, options);
    await expect(fireStream(broken, ['a'])).rejects.toMatchObject({ code: 'threw', service: 'broken' });
    expect((await fireStream(broken, ['a'], {}, { expectFailure: true })).failure.message).toContain('boom');
  });

  it('rejects a guard that forgot an await', async () => {
    const late = guard('late', ModelTextEvent, (event) => void delay(5).then(() => refuse(event)));
    await expect(fireStream(late, ['A secret'])).rejects.toMatchObject({ service: 'late' });
  });

  it.each([
    ['no list of strings', () => fireStream(careful, 'text' as never)],
    ['no text', () => fireEverySplit(careful, '')],
    ['takes no "final"', () => fireStream(careful, ['a'], { final: false } as never)],
    ['"attributes" is an option', () => fireStream(careful, ['a'], { attributes: {} } as never)],
    ['It takes agent', () => fireStream(careful, ['a'], {}, { answers: {} } as never)],
    ['ModelText has no hook here', () => fireStream(guard('other', BeforeToolCallEvent, fail), ['a'])],
    ['expected to fail', () => fireStream(careful, ['a'], {}, { expectFailure: true })],
  ])('names a mistake in the test: %s', async (message, run) => {
    await expect(run()).rejects.toThrow(message);
  });
});

describe('fireEverySplit', () => {
  it('gives the result on which all splits agree', async () => {
    expect((await fireEverySplit(careful, 'A 😀 secret, ok')).text).toBe('A 😀 ***, ok');
  });

  it.each([
    [
      'Whole, it passes as "A ***". As ["A s","ecret"] it passes as "A secret".',
      callback('p', ModelTextEvent, mask, ANY),
    ],
    ['Whole, it is cancelled. As ["A s","ecret"] it passes as "A secret".', guard('p', ModelTextEvent, refuse, ANY)],
  ])('names a split that gets past a hook: %s', async (message, careless) => {
    await expect(fireEverySplit(careless, 'A secret')).rejects.toThrow(message);
  });

  it('shows the most that a guard lets out before it cancels', async () => {
    const tooLate = (event) => void (event.cancel = (event.preceding + event.text).includes('secret'));
    const result = await fireEverySplit(guard('p', ModelTextEvent, tooLate, ANY), 'A secret');
    expect([result.outcome, result.text]).toEqual(['cancelled', 'A secre']);
  });
});
