import { type Tool, tool } from 'hookbus/agent';
import type { Scene } from './behaviour.js';
import type { Probe } from './journal.js';

/** The tools of every behaviour. Each takes any object. */
export function toolsFor({ note, until }: Probe, ran: Scene['ran']): Tool[] {
  const runs: Record<string, (input: Record<string, unknown>) => unknown> = {
    echo: (input) => input,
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
