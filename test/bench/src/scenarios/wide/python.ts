import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Message } from 'hookbus';
import { Agent, type AgentOptions, tool } from 'hookbus/agent';
import { connectBus } from 'hookbus/bus';
import { ScriptedModel } from 'hookbus/models';
import { interleave, median, timed } from '../../measure.js';
import { atMost, type Section } from '../../report.js';
import type { Rig } from '../../rig/rig.js';

const BIN = fileURLToPath(new URL('services/cli/bin/hookbus.js', import.meta.resolve('hookbus/package.json')));

/** The same three guards in each language. An agent's name chooses the one that binds it. */
const FILES = {
  'guards.ts': `import { BeforeModelCallEvent, BeforeToolCallEvent, textOf } from 'hookbus';
const judge = (event, texts) => { if (texts.some((text) => text.includes('DROP'))) event.cancel = true; };
export default { name: 'guards', registerHooks(registry) {
  registry.addGuard(BeforeToolCallEvent, (e) => judge(e, [e.toolUse.input.sql]), { agents: ['call'] });
  registry.addGuard(BeforeModelCallEvent, (e) => judge(e, [textOf(e.messages.at(-1))]), { agents: ['last'] });
  registry.addGuard(BeforeModelCallEvent, (e) => judge(e, e.messages.map(textOf)), { agents: ['all'] });
} };`,
  'guards.py': `from hookbus import BeforeModelCallEvent, BeforeToolCallEvent, text_of
def judge(event, texts):
    if any("DROP" in text for text in texts):
        event.cancel = True
class provider:
    name = "guards"
    def register_hooks(self, registry):
        registry.add_guard(BeforeToolCallEvent, lambda e: judge(e, [e.tool_use["input"]["sql"]]), agents=["call"])
        registry.add_guard(BeforeModelCallEvent, lambda e: judge(e, [text_of(e.messages[-1])]), agents=["last"])
        registry.add_guard(BeforeModelCallEvent, lambda e: judge(e, map(text_of, e.messages)), agents=["all"])
`,
};

/** Invocations back to back. A conversation then starts anew, so that it keeps about its length. */
const BLOCK = 10;

type Bus = AgentOptions['bus'];

/** Gives the milliseconds of one invocation. */
type Work = (bus: Bus) => Promise<number>;

const textFor = (number: number, start = 'SELECT') => `${start} ${number} `.padEnd(500, 'lorem ipsum ');

export async function python(rig: Rig): Promise<Section> {
  const cwd = await rig.scratchFolder();
  const buses: Bus[] = [undefined];
  for (const [file, text] of Object.entries(FILES)) {
    await writeFile(join(cwd, file), text);
    buses.push(await startWorker(rig, cwd, file));
  }

  async function compare(work: string, run: Work, rounds: number) {
    const times = await interleave(buses, { rounds: rig.scaled(rounds), warmUp: rig.scaled(rounds) }, run);
    const [typescriptMs = 0, pythonMs = 0] = times
      .slice(1)
      .map((own) => median(own.map((ms, round) => ms - (times[0]?.[round] ?? 0))));
    return { work, typescriptMs, pythonMs, times: pythonMs / typescriptMs };
  }
  const oneCall = await compare('one 0.5 KB call', (bus) => toolCalls(bus, 1), 100);
  const tenCalls = await compare('ten such calls in turn', (bus) => toolCalls(bus, 10), 30);
  const short = await compare('a turn on 40 messages, reading the last', (bus) => turns(bus, 'last', 40), 20);
  const long = await compare('a turn on 800 messages, reading the last', (bus) => turns(bus, 'last', 800), 20);
  const all = await compare('a turn on 800 messages, reading all', (bus) => turns(bus, 'all', 800), 10);
  return {
    title: 'The time that one guard adds to an invocation, in TypeScript and in Python, each under "hookbus worker"',
    rows: [oneCall, tenCalls, short, long, all],
    targets: [
      atMost(1.5, 'a Python guard on a 0.5 KB call, against TypeScript', oneCall.times),
      atMost(1.5, 'the same on ten calls in turn', tenCalls.times),
      atMost(1.5, 'a Python guard on the last of 800 messages, against TypeScript', long.times),
    ],
  };
}

async function startWorker(rig: Rig, cwd: string, file: string): Promise<Bus> {
  const address = rig.newBus();
  const env = { ...process.env, NATS_URL: address.servers, HOOKBUS_NAMESPACE: address.namespace };
  const worker = spawn(process.execPath, [BIN, 'worker', file], { cwd, env, stdio: ['ignore', 'inherit', 'pipe'] });
  const exited = once(worker, 'close');
  rig.afterwards(() => worker.kill() && exited);
  let log = '';
  await new Promise<void>((resolve, reject) => {
    worker.stderr.on('data', (chunk) => /ready/.test((log += String(chunk))) && resolve());
    void exited.then(() => reject(new Error(`The worker for ${file} printed: ${log}`)));
  });
  const bus = await connectBus(address);
  rig.afterwards(() => bus.close());
  return bus;
}

/** The last invocation is off the clock, and shows that the guard binds. */
async function timeBlock(bus: Bus, isRefused: (text: string) => Promise<boolean>): Promise<number> {
  let refused = 0;
  const ms = await timed(async () => {
    for (let number = 0; number < BLOCK; number++) refused += Number(await isRefused(textFor(number)));
  });
  if (refused > 0 || (await isRefused(textFor(0, 'DROP'))) !== (bus !== undefined))
    throw new Error('A guard gave the wrong verdict.');
  return ms / BLOCK;
}

function toolCalls(bus: Bus, count: number): Promise<number> {
  let ran = 0;
  const tools = [tool({ name: 'run_sql', description: 'SQL', inputSchema: { type: 'object' }, run: () => ++ran })];
  return timeBlock(bus, async (sql) => {
    ran = 0;
    const step = { toolUses: [{ name: 'run_sql', input: { sql } }] };
    const model = new ScriptedModel([...Array.from({ length: count }, () => step), 'Done']);
    await new Agent({ name: 'call', model, tools, bus }).invoke('Go');
    return ran < count;
  });
}

async function turns(bus: Bus, name: string, length: number): Promise<number> {
  const messages = Array.from(
    { length },
    (_, number): Message => ({
      role: number % 2 ? 'assistant' : 'user',
      content: [{ text: textFor(number, 'Earlier') }],
    }),
  );
  const model = new ScriptedModel(['Done'], { repeat: true });
  const agent = new Agent({ name, model, messages, bus, conversationManager: false });
  // This turn sends the conversation.
  await agent.invoke('Hello');
  return timeBlock(bus, async (text) => (await agent.invoke(text)).stopReason === 'cancelled');
}
