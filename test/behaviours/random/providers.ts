import { AfterToolCallEvent, BeforeToolCallEvent, type HookProvider } from 'hookbus';
import { textResult } from '../../../libs/testing/src/conformance/conversation.js';
import type { Probe } from '../../../libs/testing/src/conformance/journal.js';
import { fail, service, untyped } from '../../../libs/testing/src/conformance/providers.js';
import type { Plan, PlannedHook } from './plan.js';

type ToolEvent = BeforeToolCallEvent | AfterToolCallEvent;

/** Real hooks that do as the plan says. */
export function providersFor(plan: Plan, { note }: Probe): HookProvider[] {
  return plan.map(({ name, hooks }) =>
    service(name, (registry) => {
      hooks.forEach((hook, index) => {
        const { event, kind, priority, onFailure, shadow, tool, ending } = hook;
        const label = `${name}${index}`;
        const run = async (given: unknown) => {
          const seen = given as ToolEvent;
          if (!shadow)
            await note(`${kind} ${label} saw ${JSON.stringify([seen.notes.signed ?? [], seen.cancel || null])}`);
          write(hook, label, seen);
          if (ending === 'threw') fail();
          if (ending === 'invalid') untyped(seen).cancel = 404;
        };
        const type = event === 'BeforeToolCall' ? BeforeToolCallEvent : AfterToolCallEvent;
        const options = { name: label, priority, onFailure, shadow, tools: [tool] };
        if (kind === 'guard') registry.addGuard(type, run, options);
        else registry.addCallback(type, run, options);
      });
    }),
  );
}

function write({ kind, write }: PlannedHook, label: string, event: ToolEvent): void {
  if (write === 'cancel') event.cancel = label;
  if (write === 'lift') event.cancel = false;
  if (kind === 'guard') return;
  event.notes.signed = [...((event.notes.signed as string[]) ?? []), label];
  if (write === 'mock') event.result = textResult(event.toolUse, label);
  if (event.type === 'AfterToolCall') {
    if (write === 'edit') event.result.content.push({ text: label });
  } else if (write === 'edit') (event.toolUse.input.edits as string[]).push(label);
  else if (write === 'reroute') event.selectedTool = 'other';
}
