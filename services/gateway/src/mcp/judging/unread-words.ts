import type { Message } from 'hookbus';
import type { Logger } from 'hookbus/bus';
import type { HookSource, Tap } from 'hookbus/internal/contract';
import type { Fields } from 'hookbus/internal/values';

const MESSAGE_FIELDS = ['messages', 'history', 'stopResponse'];
const WARNING =
  "A hook adds to a prompt or a reply, and an MCP gateway carries neither. Those words are left out, and the hook's other changes hold.";

/**
 * A hook that serves a whole fleet may hide a tool and add to the prompt in one go. The gateway has no prompt, and to fail
 * the hook would fail every request. So the words go nowhere, and the operator is told, once for each hook.
 */
export function reportingUnreadWords(bus: HookSource | undefined, logger: Logger | undefined): HookSource {
  const reported = new Set<string>();
  const report: Tap = ({ service, name: hook, event, shadow }, call, { changes }) => {
    if (!changes || shadow) return;
    const adds = (field: string) => field in changes && countWords(changes[field]) > countWords(call.fields[field]);
    const field = 'systemPrompt' in changes ? 'systemPrompt' : MESSAGE_FIELDS.find(adds);
    const key = `${service}/${hook}/${event}`;
    if (!field || reported.has(key)) return;
    reported.add(key);
    logger?.warn({ service, hook, event, field }, WARNING);
  };
  return {
    async open(context, signal) {
      const opened = await bus?.open(context, signal);
      return {
        hooks: opened?.hooks ?? [],
        tap(...heard) {
          opened?.tap?.(...heard);
          report(...heard);
        },
        close: async () => opened?.close(),
      };
    },
  };
}

/** Counts the blocks that are neither a call nor a result, in a list of messages or in a `stopResponse`. */
function countWords(value: unknown): number {
  const messages = (Array.isArray(value) ? value : [(value as Fields | undefined)?.message]) as (Message | undefined)[];
  const blocks = messages.flatMap((message) => message?.content ?? []);
  return blocks.filter(({ toolUse, toolResult }) => !toolUse && !toolResult).length;
}
