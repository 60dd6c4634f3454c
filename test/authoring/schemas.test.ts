import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { ALL_EVENTS } from 'hookbus';
import { expect, it } from 'vitest';
import { bridgeProvider } from '../../libs/bridge/src/bridge-provider.js';
import { Endpoint } from '../../libs/bridge/src/endpoint.js';
import { jsonSchemas } from '../../schemas/generate.js';
import { PYTHON_EVENTS, pythonEvents } from '../../schemas/generate-python.js';
import { ROOT } from '../support/processes.js';
import { analyst, endpoint } from './support.js';

const published = Object.fromEntries(
  readdirSync(join(ROOT, 'schemas'))
    .filter((file) => file.endsWith('.json'))
    .map((file) => [file, JSON.parse(readFileSync(join(ROOT, 'schemas', file), 'utf8'))]),
);
const ajv = new Ajv2020({ allowUnionTypes: true, inlineRefs: false, code: { optimize: false } });
const faultsOf = (file, value) => (ajv.validate(published[file], value) ? [] : [`${file}: ${ajv.errorsText()}`]);

it('are current; the top of schemas/generate.js says how to renew them', () => {
  expect(published).toEqual(jsonSchemas());
});

it("are what the Python library's events are made from; the top of schemas/generate-python.js says how", () => {
  expect(readFileSync(PYTHON_EVENTS, 'utf8')).toBe(pythonEvents());
});

it('fit every event that a real agent sends through a bridge', async () => {
  const { url, requests } = await endpoint(() => ({}));
  const observed = ALL_EVENTS.map(({ name }) => name);
  const hooks = [
    { name: 'callback', kind: 'callback', event: [...observed, 'ModelText'], history: true },
    { name: 'guard', kind: 'guard', event: ['BeforeToolCall', 'ModelText'] },
    { name: 'observer', kind: 'observer', event: observed },
  ].map((settings) => bridgeProvider(new Endpoint(url, undefined), settings));
  const image = { format: 'png', source: { bytes: new Uint8Array([1]) } };

  await analyst(['SELECT 1'], { hooks }).invoke([{ text: 'Count' }, { image }]);

  const fileOf = ({ body }) => `${body.type}.${body.decisions ? 'observation' : 'event'}.json`;
  await expect.poll(() => new Set(requests.map(fileOf)).size).toBe(2 * ALL_EVENTS.length + 1);
  expect(requests.flatMap((request) => faultsOf(fileOf(request), request.body))).toEqual([]);
});

it.each([
  [true, {}],
  [true, { cancel: 'No' }],
  [true, { cancel: null }],
  [true, { cancel: 'No', evidence: { score: 0.9 } }],
  [false, { evidence: { nested: {} } }],
  [true, { interrupt: { name: 'approve' } }],
  [false, { deny: true }],
  [false, { toolUse: { toolUseId: 'a', name: 'b', input: 'text' } }],
  [false, { result: { toolUseId: 'a', content: [{ text: 'a', json: 1 }] } }],
  [false, { result: { toolUseId: 'a', content: [{ image: { format: 'png', source: { bytes: 'AQ==' } } }] } }],
])('say %s of the reply %j', (fits, reply) => {
  expect(faultsOf('BeforeToolCall.reply.json', reply).length === 0).toBe(fits);
});

it.each([
  [true, { text: 'a', hold: 1 }],
  [false, { hold: -1 }],
  [false, { hold: 0.5 }],
  [false, { text: null }],
  [false, { final: true }],
])('say %s of the reply %j to a piece of text', (fits, reply) => {
  expect(faultsOf('ModelText.reply.json', reply).length === 0).toBe(fits);
});
