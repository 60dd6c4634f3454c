import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, tool } from 'hookbus/agent';
import { ScriptedModel, startNats } from 'hookbus/testing';
import { expect, it, onTestFinished } from 'vitest';
import { newBus } from '../authoring/support.js';
import { project } from '../cli/support.js';
import { ROOT, startProcess } from '../support/processes.js';

const VENV = join(ROOT, '.cache/names-venv');
const PACKAGES = ['huggingface_hub', 'numpy', 'safetensors', 'tokenizers<1'];

it("the Python example keeps people's names from the model, with a real NER model", async () => {
  const python = join(VENV, 'bin/python');
  if (!existsSync(python)) await startProcess('python3', ['-m', 'venv', VENV]).exited;
  expect(await startProcess(python, ['-m', 'pip', 'install', '-q', ...PACKAGES]).exited).toMatchObject({ code: 0 });
  const nats = await startNats();
  onTestFinished(() => nats.stop());
  const { bus, env } = await newBus(nats.url);
  const { start } = project({}, { ...env, HF_HUB_DISABLE_TELEMETRY: '1' });
  await start(['worker', join(ROOT, 'examples/python/redact_names.py'), '--python', python]).waitFor(/ready/);

  const filler = 'The shipment was late again. '.repeat(60);
  const run = () => ({ notes: [`${filler}It was signed for by Charles Darwin.`], total: 3 });
  const tools = [tool({ name: 'lookup', description: 'Looks up.', inputSchema: { type: 'object' }, run })];
  const model = new ScriptedModel([{ toolUses: [{ name: 'lookup', input: {} }] }, 'Done']);
  await new Agent({ model, tools, bus }).invoke('😀 Did Marie Curie write to Albert Einstein from Paris?');

  const [prompt, , result] = model.requests[1].messages;
  expect(prompt.content).toEqual([{ text: '😀 Did [NAME] write to [NAME] from Paris?' }]);
  expect(result.content[0].toolResult.content).toEqual([
    { json: { notes: [`${filler}It was signed for by [NAME].`], total: 3 } },
  ]);
});
