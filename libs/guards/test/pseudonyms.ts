import { inspect } from 'node:util';
import { Agent, tool } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';

export const ANN = 'ann@example.com';
export const BO = 'bo@example.org';

/** All that a value holds, with bytes as the text that they spell. */
export function asText(value: unknown): string {
  return JSON.stringify(value, (_key, part) => (part instanceof Uint8Array ? new TextDecoder().decode(part) : part));
}

/** The distinct tokens in a value, in order. */
export function tokensIn(value: unknown): string[] {
  return [...new Set(asText(value).match(/\[[A-Z_]+_[a-z\d]{12}\]/g))];
}

/** A model's turn that calls a tool. `input` is made from the tokens that the model has read. */
export function calling(name: string, input: (...tokens: string[]) => object) {
  return (request) => ({ toolUses: [{ name, input: input(...tokensIn(request)) }] });
}

/** A model's turn that streams its text in pieces of three characters. */
export function saying(text: (...tokens: string[]) => string) {
  return (request) => ({ chunks: text(...tokensIn(request)).match(/.{1,3}/gs), delayMs: 1 });
}

/** Options for an agent whose tools note their calls in `ran`. They return `output`, or else quote their input. */
export function office(turns, output?: unknown) {
  const ran = [];
  const tools = ['send_email', 'search'].map((name) =>
    tool({
      name,
      description: name,
      inputSchema: { type: 'object' },
      run(input) {
        ran.push([name, input]);
        return output ?? `Done: ${inspect(input)}`;
      },
    }),
  );
  return { model: new ScriptedModel(turns), tools, ran };
}

export function chat(turns, { output, ...options }) {
  const { model, tools, ran } = office(turns, output);
  return { agent: new Agent({ model, tools, ...options }), requests: model.requests, ran };
}

export async function streamed(events): Promise<string[]> {
  const pieces = [];
  for await (const event of events) {
    if (event.type === 'text') pieces.push(event.text);
    if (event.type === 'reset') pieces.push('<reset>');
  }
  return pieces;
}
