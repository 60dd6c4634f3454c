import { BeforeToolCallEvent } from 'hookbus';
import { expect, test } from 'vitest';
import { callback, scripted, text, textOf } from './support.js';

/** JSON-RPC that a well-behaved client or server would not send. */

const MAIL = 'ann@example.com';
const YES = { action: 'accept', content: { approve: true } };

/** Takes the client's end of the connection from the SDK. */
async function bare(hooks = []) {
  const rig = await scripted(hooks);
  const { transport } = rig.client;
  const heard = [];
  transport.onmessage = (message) => void heard.push(message);
  const send = (message) => transport.send({ jsonrpc: '2.0', ...message });
  const call = (id, input, _meta?) =>
    send({ id, method: 'tools/call', params: { name: 'do', arguments: input, _meta } });
  const waitFor = async (isIt) => {
    await expect.poll(() => heard.some(isIt)).toBe(true);
    return heard.find(isIt);
  };
  const answerTo = (id) => waitFor((message) => message.id === id && !message.method);
  return { received: rig.received, heard, send, call, waitFor, answerTo };
}

test('a request with the id of an open one is refused, and the first can still be cancelled', async () => {
  const { call, send, answerTo, received } = await bare();
  await call('a', { act: 'ignore' });
  await call('a', {});
  expect((await answerTo('a')).error.message).toContain('still open');
  await expect.poll(() => received('tools/call')).toHaveLength(1);
  await send({ method: 'notifications/cancelled', params: { requestId: 'a' } });
  await expect.poll(() => received('notifications/cancelled')).toHaveLength(1);
  expect(received('tools/call')).toHaveLength(1);
});

test('only the first answer to a question counts, for its own call, and none after a cancel', async () => {
  const ask = callback(BeforeToolCallEvent, (event) => void event.interrupt({ name: 'go' }));
  const { call, send, waitFor, answerTo, received } = await bare([ask]);
  const ids = [];
  for (const name of ['yes', 'no', 'cancelled']) {
    await call(name, { name });
    ids.push((await waitFor(({ params }) => params?.message?.includes(`"${name}"`))).id);
  }
  const [yes, no, cancelled] = ids;
  await send({ method: 'notifications/cancelled', params: { requestId: 'cancelled' } });
  await send({ id: no, result: { action: 'decline' } });
  for (const id of [cancelled, no, yes, yes]) await send({ id, result: YES });
  expect([(await answerTo('no')).result.isError, textOf((await answerTo('yes')).result)]).toEqual([true, 'done']);
  expect(received('tools/call').map(({ params }) => params.arguments)).toEqual([{ name: 'yes' }]);
});

test("a server's second answer is dropped", async () => {
  const { call, answerTo, heard } = await bare();
  await call('a', { act: 'twice', results: [{ content: [] }, { content: [text(MAIL)] }] });
  await answerTo('a');
  await call('b', {});
  await answerTo('b');
  expect(heard.map(({ id }) => id)).toEqual(['a', 'b']);
});

test("progress carries neither side's words, and a flood of it is thinned", async () => {
  const { call, answerTo, heard, received } = await bare();
  await call('a', { act: 'progress', times: 10_000, message: MAIL }, { progressToken: 'secret' });
  await answerTo('a');
  expect(heard[0].params).toEqual({ progressToken: 'secret', progress: 1 });
  expect(heard.length).toBeLessThan(10_000);
  expect(received('tools/call')[0].params._meta).toEqual({ progressToken: 1 });
});

test('an id that has lost digits is not sent', async () => {
  const { call, received } = await scripted([]);
  await expect(call(JSON.parse('{"ids":[1234567890123456789]}'))).rejects.toThrow('Send it as a string');
  const exact = { id: Number.MAX_SAFE_INTEGER, mass: 6e24 };
  await call(exact);
  expect(received('tools/call').map(({ params }) => params.arguments)).toEqual([exact]);
});

test('an id in a result keeps its digits or becomes a note, and is never rounded', async () => {
  const { call } = await scripted([]);
  const row = '{"id":1234567890123456789,"count":2}';
  const answer = (content) =>
    call({ act: 'verbatim', json: `{"content":${JSON.stringify(content)},"structuredContent":${row}}` });
  expect(await answer([text(row)])).toEqual({ content: [text(row)] });
  const noted = { id: '[about 1.23456789012346e+18; digits were lost]', count: 2 };
  expect(await answer([])).toEqual({ content: [text(JSON.stringify(noted))], structuredContent: noted });
});
