import { BeforeToolCallEvent, type HookProvider, type Message, textOf } from 'hookbus';
import { Agent, type AgentOptions, tool } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';

export function provider(name: string, registerHooks: HookProvider['registerHooks'], settings = {}): HookProvider {
  return { name, registerHooks, ...settings };
}

/** A service with one guard on tool calls, named "judge". */
export function guard(name: string, judge: (event) => unknown, settings = {}): HookProvider {
  return provider(name, (registry) => registry.addGuard(BeforeToolCallEvent, judge, { name: 'judge' }), settings);
}

export function refusing(name: string, settings = {}): HookProvider {
  return guard(name, (event) => (event.cancel = `${name} says no`), settings);
}

/** Answers "ok" to everything. */
export function chatAgent(options: Partial<AgentOptions>) {
  const model = new ScriptedModel(['ok'], { repeat: true });
  return Object.assign(new Agent({ model, ...options }), { model });
}

/** Calls one tool for each prompt, and answers with the text of its result: "ran", unless a hook stepped in. */
export function toolAgent({ run = () => 'ran', ...options }: Partial<AgentOptions> & { run?: () => unknown }) {
  const turn = ({ messages }) => {
    const { toolResult } = messages.at(-1).content[0];
    return toolResult ? textOf(toolResult) : { toolUses: [{ name: 'act' }] };
  };
  const act = tool({ name: 'act', description: 'Acts', inputSchema: { type: 'object' }, run });
  return new Agent({ model: new ScriptedModel([turn], { repeat: true }), tools: [act], ...options });
}

/** What became of the tool call of a new conversation. */
export async function act(bus, attributes = {}) {
  return (await toolAgent({ bus }).invoke('go', { attributes })).text;
}

export function texts(messages: readonly Message[]) {
  return messages.map(textOf);
}

/** A promise that a test settles when it chooses. */
export function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open: () => open() };
}

/** Bytes in which a misplaced piece shows. */
export function patterned(length: number) {
  const period = Uint8Array.from({ length: 251 }, (_, index) => index);
  return new Uint8Array(Buffer.alloc(length, period));
}

export function pdf(bytes: Uint8Array) {
  return { document: { name: 'report', format: 'pdf', source: { bytes } } };
}
