import { type Fields, isPlainObject } from 'hookbus/internal/values';

/** What carries content that no hook judges. Each kind is refused unless the operator lets it pass. */
export type Unjudged = 'instructions' | 'logging' | 'sampling' | 'elicitation' | 'roots' | 'tool-details';

type Passing = ReadonlySet<Unjudged>;

/** The messages of those kinds. Any other that the session doesn't know, such as those of tasks, never passes. */
const FROM_CLIENT = new Map<string, Unjudged>([
  ['logging/setLevel', 'logging'],
  ['notifications/roots/list_changed', 'roots'],
]);
const FROM_SERVER = new Map<string, Unjudged>([
  ['notifications/message', 'logging'],
  ['sampling/createMessage', 'sampling'],
  ['elicitation/create', 'elicitation'],
  ['notifications/elicitation/complete', 'elicitation'],
  ['roots/list', 'roots'],
]);

const HINTS = ['readOnlyHint', 'destructiveHint', 'idempotentHint', 'openWorldHint'];

export function passes(from: 'client' | 'server', method: string, pass: Passing): boolean {
  const kind = (from === 'client' ? FROM_CLIENT : FROM_SERVER).get(method);
  return kind !== undefined && pass.has(kind);
}

/** The client's `initialize`, without the capabilities that the server would use in vain. */
export function greetingToServer({ protocolVersion, capabilities, clientInfo }: Fields, pass: Passing): Fields {
  const passing = (['sampling', 'elicitation', 'roots'] as const).filter((kind) => pass.has(kind));
  return { protocolVersion, capabilities: pick(capabilities, passing), clientInfo };
}

/** The server's answer to that, without what the client won't get. */
export function greetingToClient(greeting: Fields, pass: Passing): Fields {
  const capabilities = ['tools', 'resources', 'prompts', 'completions', ...(pass.has('logging') ? ['logging'] : [])];
  return {
    ...pick(greeting, pass.has('instructions') ? ['protocolVersion', 'instructions'] : ['protocolVersion']),
    capabilities: pick(greeting.capabilities, capabilities),
    serverInfo: pick(greeting.serverInfo, ['name', 'title', 'version']),
  };
}

/** A listed tool, without the words that hooks don't see in its spec. Hints such as `readOnlyHint` hold none. */
export function toolToClient(listed: Fields, pass: Passing): Fields {
  if (pass.has('tool-details')) return listed;
  const hints = Object.entries(pick(listed.annotations, HINTS)).filter(([, value]) => typeof value === 'boolean');
  return {
    ...pick(listed, ['name', 'description', 'inputSchema']),
    ...(hints.length > 0 && { annotations: Object.fromEntries(hints) }),
  };
}

/** How far a call has got, without the server's words about it. */
export function progressToClient({ progress, total, message }: Fields, pass: Passing): Fields {
  return {
    progress,
    ...(typeof total === 'number' && { total }),
    ...(pass.has('logging') && { message }),
  };
}

function pick(value: unknown, keys: readonly string[]): Fields {
  return Object.fromEntries(Object.entries(isPlainObject(value) ? value : {}).filter(([key]) => keys.includes(key)));
}
