import { AfterModelCallEvent, AfterToolCallEvent, BeforeToolCallEvent } from 'hookbus';
import { Pseudonymizer, Redactor, ToolPolicy } from 'hookbus/guards';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { faultyServer } from '../mcp/support.js';
import { callback, connectInProcess, EVERYTHING, scripted, text, textOf } from './support.js';

const everything = { command: process.execPath, args: [EVERYTHING, 'stdio'] };
const MAIL = 'ann@example.com';
const raw = (client, method, params = {}) => client.request({ method, params }, z.looseObject({}));

describe('results', () => {
  test('no part of one gets past a Redactor', async () => {
    const { call } = await scripted([new Redactor()]);
    const results = [
      { content: [text(JSON.stringify({ to: MAIL }))], structuredContent: { to: MAIL } },
      { content: [text('Sent')], structuredContent: { to: MAIL, count: 1 } },
      { content: [text(MAIL)], structuredContent: { content: [text(MAIL)] } },
      { content: [text(MAIL)], isError: true },
      { content: [{ type: 'resource_link', uri: 'a://b', name: MAIL }] },
      { content: [{ type: 'resource', resource: { uri: 'a://b', mimeType: 'text/csv', blob: btoa(MAIL) } }] },
    ];
    const got = await Promise.all(results.map((result) => call({ result })));
    expect(got).toEqual([
      { content: [text('{"to":"[EMAIL]"}')], structuredContent: { to: '[EMAIL]' } },
      { content: [text('Sent'), text('{"to":"[EMAIL]","count":1}')], structuredContent: { to: '[EMAIL]', count: 1 } },
      { content: [text('[EMAIL]')], structuredContent: { content: [text('[EMAIL]')] } },
      { content: [text('[EMAIL]')], isError: true },
      { content: [{ type: 'resource_link', uri: 'a://b', name: '[EMAIL]' }] },
      { content: [text('Resource: a://b\n'), text('[EMAIL]')] },
    ]);
    const unseen = { content: [{ ...text('Hi'), _meta: { MAIL }, more: MAIL }], _meta: { MAIL }, more: MAIL };
    expect(await call({ result: unseen })).toEqual({ content: [text('Hi')] });
    await expect(call({ act: 'refuse', message: MAIL })).rejects.toMatchObject({ code: -32603, message: '[EMAIL]' });
  });

  test('nor does what hides in a key, behind an equal key or after the padding of base64', async () => {
    const { call } = await scripted([new Redactor()]);
    const results = [
      { content: [text('sent')], structuredContent: { [MAIL]: 'sent' } },
      { content: [text(`{"to":"${MAIL}","to":"all"}`)], structuredContent: { to: 'all' } },
      { content: [{ type: 'resource', resource: { uri: 'a://b', blob: `${btoa('Hi')}${btoa(MAIL)}` } }] },
      { content: [text(`{"q":"${MAIL}","q":"${'\\u0022'.repeat(4)}"}`)], structuredContent: { q: '""""' } },
      { content: [text('{\n  "to": "all"\n}')], structuredContent: { to: 'all' } },
    ];
    expect(await Promise.all(results.map((result) => call({ result })))).toEqual([
      { content: [text('sent'), text('{"[EMAIL]":"sent"}')], structuredContent: { '[EMAIL]': 'sent' } },
      { content: [text('{"to":"all"}')], structuredContent: { to: 'all' } },
      { content: [{ type: 'resource', resource: { uri: 'a://b', blob: btoa('Hi') } }] },
      { content: [text(JSON.stringify({ q: '""""' }))], structuredContent: { q: '""""' } },
      results[4],
    ]);
  });

  test('one that no longer fits its schema is given as an error, which the client can read', async () => {
    const outputSchema = { type: 'object', properties: { card: { type: 'number' } } };
    const server = faultyServer({ tools: [{ name: 'do', outputSchema }] }).options;
    const { client } = await connectInProcess({ server, hooks: [new Redactor()], pass: ['tool-details'] });
    expect((await client.listTools()).tools).toMatchObject([{ outputSchema }]);
    const input = { result: { content: [], structuredContent: { card: 4111111111111111 } } };
    const result = await client.callTool({ name: 'do', arguments: input });
    expect([result.isError, textOf(result)]).toEqual([true, expect.stringMatching(/output schema.*"card":"\[CARD]"/)]);
  });

  test('a listed tool has no words but those that hooks saw, and needs no output schema', async () => {
    const details = { title: MAIL, _meta: { MAIL }, outputSchema: { type: 'object', required: [MAIL] } };
    const annotations = { title: MAIL, readOnlyHint: true, openWorldHint: MAIL };
    const { call, client } = await scripted([new Redactor()], { tools: [{ name: 'do', annotations, ...details }] });
    const { tools } = await client.listTools();
    expect(JSON.stringify(tools)).not.toContain(MAIL);
    expect(tools[0].annotations).toEqual({ readOnlyHint: true });
    const result = await call({ result: { content: [], structuredContent: { card: 4111111111111111 } } });
    expect(result.structuredContent).toEqual({ card: '[CARD]' });
  });

  test('hooks see the bytes of audio, and the client gets them', async () => {
    let seen;
    const { call } = await scripted([
      callback(AfterToolCallEvent, ({ result }) => void (seen = result.content[0].document.format)),
    ]);
    const result = { content: [{ type: 'audio', mimeType: 'audio/wav', data: btoa('RIFF\0') }] };
    expect([await call({ result }), seen]).toEqual([result, 'wav']);
  });

  test("a Pseudonymizer hides values from the client's model, and restores them in a later call", async () => {
    const { call, received } = await scripted([new Pseudonymizer({ restoreIn: ['do'] })]);
    const token = textOf(await call({ result: { content: [text(MAIL)] } }));
    expect(token).toMatch(/^\[EMAIL_\w+]$/);
    await call({ to: token });
    expect(received('tools/call')[1].params.arguments).toEqual({ to: MAIL });
  });

  test("what a hook throws doesn't reach the client, who learns that the call was sent", async () => {
    const careless = callback(AfterToolCallEvent, ({ result }) => JSON.parse(result.content[0].text));
    const { call } = await scripted([careless]);
    const { message } = await call({ result: { content: [text(MAIL)] } }).catch((error) => error);
    expect(message).toMatch(/threw on AfterToolCall.*has had this request/);
    expect(message).not.toContain('ann@');
  });
});

describe('calls', () => {
  test('the server gets what the guards judged, and nothing else', async () => {
    const inputSchema = { type: 'object', properties: { amount: { type: 'number' } } };
    const tools = [{ name: 'pay.now', inputSchema }, { name: 'a.b' }, { name: 'a_b' }, { name: 'mcp_prompts_add' }];
    const cap = callback(BeforeToolCallEvent, ({ toolUse }) => void (toolUse.input.capped = true), {
      tools: ['pay_now'],
    });
    const { call, client, received } = await scripted([cap], { tools });
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['pay.now']);
    expect(textOf(await call({ amount: '5000' }, 'pay.now'))).toContain("does not fit the tool's schema");
    expect(textOf(await call({}, 'a_b'))).toContain('no tool named');
    await raw(client, 'tools/call', { name: 'pay.now', arguments: { amount: 5 }, task: {}, _meta: { MAIL } });
    expect(received('tools/call').map(({ params }) => params)).toEqual([
      { name: 'pay.now', arguments: { amount: 5, capped: true } },
    ]);
  });

  test('a call that is sent as a notification is dropped', async () => {
    const { call, client, received } = await scripted([]);
    await client.transport.send({ jsonrpc: '2.0', method: 'tools/call', params: { name: 'do', arguments: {} } });
    await call({ n: 1 });
    expect(received('tools/call')).toMatchObject([{ params: { arguments: { n: 1 } } }]);
  });

  test.for([
    ['retry', (event) => void (event.retry = true)],
    [
      'one call',
      ({ stopResponse }) =>
        void stopResponse.message.content.push({ toolUse: { toolUseId: 'b', name: 'do', input: {} } }),
    ],
  ])("a write that can't be honoured fails the call before it runs: %s", async ([cause, write]: any) => {
    const { call, received } = await scripted([callback(AfterModelCallEvent, write)]);
    await expect(call({})).rejects.toThrow(new RegExp(`${cause}.*"agents" option`));
    expect(received('tools/call')).toEqual([]);
  });

  test('a question that expires refuses its call', async () => {
    const server = faultyServer();
    const ask = callback(BeforeToolCallEvent, (event) => void event.interrupt({ name: 'go', expiresInMs: 20 }));
    const { client } = await connectInProcess({ hooks: [ask], server: server.options }, { elicitation: {} });
    client.setRequestHandler('elicitation/create', () => new Promise(() => {}));
    expect([textOf(await client.callTool({ name: 'do' })), server.received('tools/call')]).toEqual([
      expect.stringContaining('expired'),
      [],
    ]);
  });

  test('a cancellation reaches the server, and AfterToolCall', async () => {
    const codes = [];
    const { call, received } = await scripted([
      callback(AfterToolCallEvent, ({ error }) => void codes.push(error.code)),
    ]);
    const controller = new AbortController();
    const calling = call({ act: 'ignore' }, 'do', { signal: controller.signal }).catch(() => {});
    await expect.poll(() => received('tools/call')).toHaveLength(1);
    controller.abort();
    await calling;
    await expect.poll(() => [received('notifications/cancelled').length, codes]).toEqual([1, ['aborted']]);
  });
});

describe('a faulty server', () => {
  test('garbage gives its cause, and none of it reaches the client', async () => {
    const { call } = await scripted([], {}, { timeoutMs: 1500 });
    expect(textOf(await call({ result: { content: MAIL } }))).toMatch(/failed: its answer was not valid MCP\. The/);
    expect(textOf(await call({ act: 'babble' }))).toContain('no answer that is valid MCP within 1500 ms');
  });

  test('one that dies answers its open call, and ends the session', async () => {
    const { call, session } = await scripted([]);
    expect(textOf(await call({ act: 'die' }))).toMatch(/exited with code 3.*may or may not have run/);
    expect((await session.ended).message).toContain('is gone: it exited with code 3');
  });

  test.for([
    [{ command: 'no-such-server' }, /did not start.*on the PATH/],
    [
      { command: process.execPath, args: ['-e', 'console.log("}{"); process.stdin.resume()'], startTimeoutMs: 200 },
      /valid MCP.*serves MCP over stdio/,
    ],
  ])("one that doesn't start gives the cause and the next step", async ([server, message]) => {
    await expect(connectInProcess({ server })).rejects.toThrow(message);
  });
});

describe('other content', () => {
  const CAPABLE = { sampling: {}, elicitation: {}, roots: {} };
  const namesOf = async (client) => (await client.listTools()).tools.map(({ name }) => name);

  test('resources, prompts and completions pass the tool events', async () => {
    const policy = new ToolPolicy({
      default: 'allow',
      rules: [{ name: 'blobs', tools: 'mcp_resources_read', when: 'input.uri.contains("blob")', effect: 'deny' }],
    });
    const redactor = new Redactor({ patterns: { word: /plaintext|Engineering|architecture/ } });
    const { client } = await connectInProcess({ hooks: [policy, redactor], server: everything });
    const uri = 'demo://resource/dynamic/text/1';
    expect((await client.readResource({ uri })).contents).toEqual([{ uri, text: expect.stringContaining('[WORD]') }]);
    await expect(client.readResource({ uri: 'demo://resource/dynamic/blob/1' })).rejects.toThrow('not allowed');
    expect(JSON.stringify(await client.listResources())).toContain('[WORD].md');
    expect((await client.getPrompt({ name: 'args-prompt', arguments: { city: MAIL } })).messages).toEqual([
      { role: 'user', content: text(expect.stringContaining('[EMAIL]')) },
    ]);
    const ref = { type: 'ref/prompt', name: 'completable-prompt' } as const;
    const { completion } = await client.complete({ ref, argument: { name: 'department', value: 'Eng' } });
    expect(completion.values).toEqual(['[WORD]']);
  });

  test('what no hook judges is refused, but progress passes', async () => {
    const { client } = await connectInProcess({ server: everything }, CAPABLE);
    expect(client.getInstructions()).toBeUndefined();
    expect(Object.keys(client.getServerCapabilities()).sort()).toEqual([
      'completions',
      'prompts',
      'resources',
      'tools',
    ]);
    expect((await namesOf(client)).filter((name) => /sampling|elicitation|roots|research/.test(name))).toEqual([]);
    for (const method of ['tasks/result', 'logging/setLevel', 'vendor/export']) {
      await expect(raw(client, method)).rejects.toMatchObject({ code: -32601 });
    }
    const steps = [];
    const slow = { name: 'trigger-long-running-operation', arguments: { duration: 0.1, steps: 2 } };
    await client.callTool(slow, { onprogress: (step) => steps.push(step) });
    expect(steps[0]).toEqual({ progress: 1, total: 2 });
  });

  test('the operator can let it pass', async () => {
    const { client } = await connectInProcess({ server: everything, pass: ['instructions', 'sampling'] }, CAPABLE);
    client.setRequestHandler('sampling/createMessage', (): any => ({
      model: 'm',
      role: 'assistant',
      content: text('Sampled'),
    }));
    expect(client.getInstructions()).toContain('Everything');
    await expect.poll(() => namesOf(client)).toContain('trigger-sampling-request');
    const result = await client.callTool({ name: 'trigger-sampling-request', arguments: { prompt: 'Hi' } });
    expect(textOf(result)).toContain('Sampled');
  });
});
