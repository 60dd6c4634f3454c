import { type Tool, type ToolDefinition, tool } from 'hookbus/agent';
import type { z } from 'zod';
import type { Scene } from './behaviour.js';
import type { Probe } from './journal.js';

type ZodDefinition = ToolDefinition<z.ZodType, unknown>;

/** What each tool with a zod schema was made from, so that another host can make its own kind of tool from the same. */
export const zodDefinitions = new WeakMap<Tool, ZodDefinition>();

export function toolsWith(schemas: Readonly<Record<string, z.ZodType>>, ran: Scene['ran']): Tool[] {
  return Object.entries(schemas).map(([name, inputSchema]) => {
    const run = (input: unknown) => `run ${ran.push({ name, input })}`;
    const definition = { name, description: name, inputSchema, run };
    const made = tool(definition);
    zodDefinitions.set(made, definition);
    return made;
  });
}

function nested(depth: number): unknown {
  return depth === 0 ? {} : { inner: nested(depth - 1) };
}

/** The tools of every behaviour. Each takes any object. */
export function toolsFor({ note, until }: Probe, ran: Scene['ran']): Tool[] {
  const runs: Record<string, (input: Record<string, unknown>) => unknown> = {
    // With `nestResult` it answers with a value that is nested that deep, which may be more than an event can hold.
    echo: (input) => (typeof input.nestResult === 'number' ? nested(input.nestResult) : input),
    other: () => 'other ran',
    broken() {
      throw new Error('tool broke');
    },
    // It ignores its signal, as a careless tool would.
    async wait() {
      await note('tool waits');
      await until('release tool');
      return 'waited';
    },
  };
  return Object.entries(runs).map(([name, run]) =>
    tool({
      name,
      description: name,
      inputSchema: { type: 'object' },
      run(input) {
        ran.push({ name, input });
        return run(input);
      },
    }),
  );
}
