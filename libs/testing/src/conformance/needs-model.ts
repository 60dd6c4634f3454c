import { HookRegistry } from 'hookbus';
import type { Behaviour } from './behaviour.js';
import { Journal } from './journal.js';

const TOOL_EVENTS = ['BeforeTools', 'BeforeToolCall', 'AfterToolCall', 'AfterTools'];

/**
 * Whether a row is about what only a host with a model has: a prompt, a reply, a conversation or a batch of several
 * calls. It is worked out from the row, so that no host chooses its own rows, and a new row is never forgotten.
 */
export function needsModel({ providers, local, script, options = {} }: Behaviour): boolean {
  const registry = new HookRegistry();
  const probe = new Journal();
  for (const provider of [...(local?.(probe) ?? []), ...providers(probe)]) registry.addHook(provider);
  const callsPerTurn = script.map(
    (turn) => (typeof turn === 'object' && 'toolUses' in turn && turn.toolUses?.length) || 0,
  );
  return (
    Math.max(...callsPerTurn) !== 1 ||
    registry.hooks.some(({ spec }) => spec.history || !TOOL_EVENTS.includes(spec.event)) ||
    Object.keys(options).some((option) => option !== 'name' && option !== 'maxAttempts')
  );
}
