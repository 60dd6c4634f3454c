import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AfterToolCallEvent, BeforeToolCallEvent } from 'hookbus';
import { Redactor } from 'hookbus/guards';
import { expect, test } from 'vitest';
import { provider } from '../service/in-process.js';
import { call, FILESYSTEM, faultyServer, open, scratchFolder } from './support.js';

const MAIL = 'jo@example.com';
const PNG = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex');
const base64 = (text, encoding = 'utf8') => Buffer.from(text, encoding).toString('base64');

async function filesystem() {
  const folder = scratchFolder();
  return { tools: await open({ command: process.execPath, args: [FILESYSTEM, folder] }), at: join.bind(null, folder) };
}

test('guards judge the input that the reference server gets, and a refused call never reaches it', async () => {
  const { tools, at } = await filesystem();
  const judged = [];
  const policy = provider('policy', (hooks) => {
    hooks.addCallback(BeforeToolCallEvent, ({ toolUse }) => void (toolUse.input.content += ', signed'));
    hooks.addGuard(BeforeToolCallEvent, (event) => {
      judged.push(event.toolUse.input.content);
      if (event.toolUse.input.path.endsWith('.env')) event.cancel = 'Not that one';
    });
  });
  const write = (name) => call(tools, 'write_file', { path: at(name), content: 'Hi' }, { hooks: [policy] });

  expect(await write('note')).toMatchObject({ status: 'success' });
  expect(judged).toEqual([readFileSync(at('note'), 'utf8')]);
  expect(await write('.env')).toMatchObject({ status: 'error', text: 'Not that one' });
  expect(existsSync(at('.env'))).toBe(false);
});

test("a Redactor reads the reference server's files however they are fetched, and each comes once", async () => {
  const { tools, at } = await filesystem();
  writeFileSync(at('contact.txt'), `Write to ${MAIL}`);
  writeFileSync(at('logo.png'), PNG);
  const read = (name, file) => call(tools, name, { path: at(file) }, { hooks: [new Redactor()] });

  expect((await read('read_text_file', 'contact.txt')).content).toEqual([{ text: 'Write to [EMAIL]' }]);
  const asMedia = await read('read_media_file', 'contact.txt');
  expect(asMedia.text).toContain('Write to [EMAIL]');
  expect(asMedia.content.filter((block) => !block.text)).toEqual([]);
  expect((await read('read_media_file', 'logo.png')).content).toEqual([
    { image: { format: 'png', source: { bytes: new Uint8Array(PNG) } } },
  ]);
  expect(await read('read_text_file', 'missing.txt')).toMatchObject({
    status: 'error',
    text: expect.stringContaining('ENOENT'),
  });
});

test('every kind of content is redacted, in results and in errors, and no copy is left in the event', async () => {
  const tools = await open(faultyServer().options);
  const resource = (fields) => ({ content: [{ type: 'resource', resource: { uri: 'file:///a', ...fields } }] });
  const results = [
    { content: [{ type: 'text', text: MAIL }] },
    { content: [], structuredContent: { owner: { mail: MAIL } } },
    { content: [{ type: 'text', text: '{"mail": "jo\\u0040example.com"}' }], structuredContent: { mail: MAIL } },
    { content: [{ type: 'image', mimeType: 'image/svg+xml', data: base64(`<text>${MAIL}</text>`) }] },
    { content: [{ type: 'resource_link', uri: `mailto:${MAIL}`, name: MAIL, description: MAIL }] },
    resource({ text: MAIL }),
    resource({ uri: `crm://people/${MAIL}`, text: '' }),
    resource({ blob: base64(MAIL) }),
    resource({ blob: base64(`Zoë;${MAIL}`, 'latin1'), mimeType: 'text/csv' }),
    resource({ blob: base64(Buffer.from(`\ufeff${MAIL}`, 'utf16le').swap16()) }),
    resource({ blob: base64(`\ufeff${MAIL}`, 'utf16le'), mimeType: 'text/csv' }),
    { ...resource({ blob: base64(MAIL) }), structuredContent: { size: 14, data: base64(MAIL) } },
  ];
  const inputs = [
    ...results.flatMap((result) => [{ result }, { result: { ...result, isError: true } }]),
    { act: 'refuse', message: `No such user: ${MAIL}` },
  ];
  let seen;
  const witness = provider('witness', (hooks) =>
    hooks.addGuard(AfterToolCallEvent, ({ result, error }) => void (seen = JSON.stringify({ result, error }))),
  );
  const hooks = [new Redactor(), witness];
  for (const input of inputs) {
    const { status } = await call(tools, 'do', input, { hooks });
    expect(status).toBe(input.act || input.result.isError ? 'error' : 'success');
    expect(seen).toContain('[EMAIL]');
    expect(seen).not.toMatch(new RegExp(`example\\.com|${base64(MAIL)}`));
  }
});

test('a document stays a document, a long id keeps its digits, and audio becomes a note', async () => {
  const tools = await open(faultyServer().options);
  const contentOf = async (result) => (await call(tools, 'do', { result })).content;
  const resource = { uri: 'file:///a.pdf', mimeType: 'application/pdf', blob: base64('%PDF-1.4') };
  expect((await contentOf({ content: [{ type: 'resource', resource }] }))[1].document).toMatchObject({ format: 'pdf' });
  const text = '{"id": 12345678901234567891}';
  expect(await contentOf({ content: [{ type: 'text', text }], structuredContent: JSON.parse(text) })).toEqual([
    { text },
  ]);
  expect(await contentOf({ content: [], structuredContent: JSON.parse(text) })).toEqual([
    { json: { id: '[about 1.23456789012346e+19; digits were lost]' } },
  ]);
  expect(await contentOf({ content: [{ type: 'audio', mimeType: 'audio/wav', data: 'AAAA' }] })).toEqual([
    { text: expect.stringContaining('3 bytes of audio/wav were left out') },
  ]);
});

test('input that a server might coerce past a guard is not sent, whatever the dialect of its schema', async () => {
  const properties = { amount: { type: 'number' }, code: { type: 'string', pattern: '(?P<code>\\_x)' } };
  const dialects = [
    undefined,
    'http://json-schema.org/draft-04/schema#',
    'https://json-schema.org/draft/2019-09/schema',
  ];
  const server = faultyServer({
    tools: dialects.map(($schema, index) => ({
      name: `t${index}`,
      inputSchema: { $schema, type: 'object', properties },
    })),
  });
  const tools = await open(server.options);
  for (const { spec } of tools) {
    expect((await call(tools, spec.name, { amount: '5000' })).text).toContain('must be number');
    expect((await call(tools, spec.name, { amount: 5 })).text).toBe('done');
  }
  expect(server.received('tools/call').map(({ params }) => params.arguments)).toEqual(
    dialects.map(() => ({ amount: 5 })),
  );
});

test('schemas as older generators write them are taken, and still checked', async () => {
  const properties = {
    pair: { type: 'array', items: [{ type: 'string' }, { type: 'number' }] },
    maybe: { nullable: true, anyOf: [{ type: 'string' }] },
    price: { type: 'number', minimum: 0, exclusiveMinimum: true, required: false },
    id: { id: 'Id', const: { id: 'x', pattern: '(' } },
  };
  const tools = await open(
    faultyServer({ tools: [{ name: 'do', inputSchema: { type: 'object', properties } }] }).options,
  );
  expect((await call(tools, 'do', { pair: ['a', 1], maybe: 'b', price: 1, id: properties.id.const })).text).toBe(
    'done',
  );
  for (const input of [{ pair: ['a', '1'] }, { maybe: 1 }, { price: 0 }, { id: {} }]) {
    expect((await call(tools, 'do', input)).text).toContain("does not fit the tool's schema");
  }
});
