import {
  AfterInvocationEvent,
  AfterModelCallEvent,
  AfterToolCallEvent,
  AfterToolsEvent,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  BeforeToolsEvent,
  type HookRegistry,
  MessageAddedEvent,
} from 'hookbus';
import { tool } from 'hookbus/agent';
import { z } from 'zod';

/** Never run: types.test.ts compiles it. */

export function documentedWrites(registry: HookRegistry): void {
  registry.addCallback(BeforeInvocationEvent, (event) => {
    event.messages.push({ role: 'user', content: [{ text: 'hi' }] });
    event.history = [];
    event.cancel = true;
    event.notes.any = event.invocationState.any = [1];
  });
  registry.addCallback(MessageAddedEvent, (event) => event.history.shift());
  registry.addCallback(BeforeModelCallEvent, (event) => {
    event.messages[0].content[0].text = 'redacted';
    event.toolSpecs = event.toolSpecs.filter(({ name }) => name !== 'shell');
    event.systemPrompt = 'Be brief';
    event.cancel = 'No';
  });
  registry.addCallback(AfterModelCallEvent, (event) => {
    if (event.stopResponse) event.stopResponse.stopReason = 'end_turn';
    event.retry = { afterMs: 100 };
    event.history = [];
    event.cancel = true;
  });
  registry.addCallback(BeforeToolsEvent, (event) => {
    event.cancel = event.interrupt({ name: 'approve', reason: { why: 1 } }) !== true;
  });
  registry.addCallback(BeforeToolCallEvent, (event) => {
    event.toolUse.input = { path: 'a' };
    event.toolUse.input.path = 'b';
    event.selectedTool = 'other';
    event.result = { toolUseId: event.toolUse.toolUseId, content: [{ json: null }] };
    event.cancel = 'No';
  });
  registry.addCallback(AfterToolCallEvent, (event) => {
    event.result.content = [];
    event.retry = true;
    event.cancel = 'No';
  });
  registry.addCallback(AfterToolsEvent, (event) => {
    event.endTurn = true;
  });
  registry.addGuard(BeforeToolCallEvent, (event) => {
    event.cancel = event.interrupt({ name: 'approve' }) !== true;
  });
}

export function readOnlyFields(registry: HookRegistry): void {
  registry.addCallback(BeforeToolCallEvent, (event) => {
    // @ts-expect-error
    event.toolUse.name = 'other';
    // @ts-expect-error
    event.toolUse.toolUseId = 'id';
    // @ts-expect-error
    event.requestedTool = 'other';
    // @ts-expect-error
    event.context.attributes.role = 'admin';
    // @ts-expect-error
    event.history.pop();
  });
  registry.addCallback(MessageAddedEvent, (event) => {
    // @ts-expect-error
    event.message.content[0].text = 'edited';
  });
  registry.addCallback(AfterToolCallEvent, (event) => {
    // @ts-expect-error
    event.toolUse.input.path = 'b';
  });
  registry.addCallback(AfterInvocationEvent, (event) => {
    // @ts-expect-error
    event.result = undefined;
  });
}

export function mistypedFields(registry: HookRegistry): void {
  registry.addCallback(BeforeModelCallEvent, (event) => {
    // @ts-expect-error
    event.cancelTool = 'No';
    // @ts-expect-error
    event.cancel = 1;
    // @ts-expect-error
    event.retry = true;
    // @ts-expect-error
    event.interrupt({ name: 'approve' });
  });
  // @ts-expect-error
  registry.addCallback(BeforeModelCallEvent, () => {}, { timeout: 100 });
}

export function guardsAndObservers(registry: HookRegistry): void {
  registry.addGuard(BeforeToolCallEvent, (event) => {
    // @ts-expect-error
    event.toolUse.input.path = 'b';
    // @ts-expect-error
    event.selectedTool = 'other';
    // @ts-expect-error
    event.notes.seen = true;
  });
  // @ts-expect-error
  registry.addGuard(MessageAddedEvent, () => {});
  // @ts-expect-error
  registry.addGuard(AfterToolsEvent, () => {});
  // @ts-expect-error
  registry.addGuard(AfterInvocationEvent, () => {});
  registry.addObserver(BeforeToolCallEvent, (event) => {
    // @ts-expect-error
    event.cancel = true;
    // @ts-expect-error: the content may be withheld
    return event.toolUse.name;
  });
}

export function returnedVerdicts(registry: HookRegistry): void {
  // @ts-expect-error
  registry.addGuard(BeforeToolCallEvent, () => false);
  // @ts-expect-error
  registry.addGuard(BeforeToolCallEvent, async () => true);
  // @ts-expect-error
  registry.addGuard(BeforeToolCallEvent, () => ({ blocked: true }));
  // @ts-expect-error
  registry.addGuard(BeforeToolCallEvent, (event) => (event.toolUse.name === 'erase' ? 'No' : undefined));
  registry.addGuard(BeforeToolCallEvent, async (event) => {
    if (event.toolUse.name !== 'erase') return;
    event.cancel = 'No';
  });
}

export const typedInput = tool({
  name: 'add',
  description: 'Adds one',
  inputSchema: z.object({ n: z.number() }),
  // @ts-expect-error
  run: ({ n, m }) => n + m,
});
