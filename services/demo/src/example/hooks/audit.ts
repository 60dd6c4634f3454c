import {
  AfterInvocationEvent,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  type HookProvider,
  type ObservedEvent,
} from 'hookbus';

const AUDITED = [BeforeInvocationEvent, BeforeModelCallEvent, BeforeToolCallEvent, AfterInvocationEvent];

export type AuditEntry = ReturnType<typeof toEntry>;

/** An observer gets each event as it ended, from a queue: the agent doesn't wait for it, and it can catch up. */
export default {
  name: 'audit',
  registerHooks(registry) {
    registry.addObserver(AUDITED, (event) => console.log(JSON.stringify(toEntry(event))), { name: 'record' });
  },
} satisfies HookProvider;

function toEntry(event: ObservedEvent<(typeof AUDITED)[number]>) {
  return {
    // An event may be delivered twice, under one id.
    id: event.id,
    event: event.type,
    caller: event.context.attributes,
    decisions: event.decisions,
    toolUse: event.type === 'BeforeToolCall' ? event.toolUse : undefined,
    sentToModel:
      event.type === 'BeforeModelCall'
        ? { latest: event.messages?.slice(-2) ?? [], tools: event.toolSpecs?.map(({ name }) => name) }
        : undefined,
  };
}
