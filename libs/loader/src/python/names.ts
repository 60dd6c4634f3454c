import { HOOK_EVENTS } from 'hookbus/internal/events';

/** Python spells the fields of events and the settings of hooks in snake_case. */

export function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}

const OTHER_NAMES = ['stepId', 'sessionId', 'addCallback', 'registerHooks', 'timeoutMs', 'onFailure', 'holdStream'];
const FIELDS = HOOK_EVENTS.flatMap(({ reads, writes }) => Object.keys({ ...reads, ...writes }));
const NAMES = new Set([...FIELDS, ...OTHER_NAMES].filter((name) => name !== snakeCase(name)));

/** Adds Python's spelling to a message that was written for every language. */
export function inPython(message: string): string {
  const spellings = new Set<string>();
  for (const [, name = '', key] of message.matchAll(/(?<!")\b(\w+)(?:\.(name|input)\b)?/g)) {
    if (NAMES.has(name)) spellings.add(key ? `${snakeCase(name)}["${key}"]` : snakeCase(name));
  }
  if (message.includes('{ history: true }')) spellings.add('history=True');
  return spellings.size === 0
    ? message
    : message.replace(/\.?$/, (end) => ` (in Python: ${[...spellings].join(', ')})${end}`);
}
