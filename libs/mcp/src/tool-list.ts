import { createHash } from 'node:crypto';
import type { Tool as ListedTool } from '@modelcontextprotocol/client';
import { SetupError, type ToolSpec } from 'hookbus';
import { checkable } from './input-schema.js';
import { labelOf, type Settings } from './options.js';

const MAX_NAME_LENGTH = 64;
const DIGEST_LENGTH = 8;

/** A server's tool as the agent is to see it. */
export interface Offer extends ToolSpec {
  readonly serverName: string;
}

/** Chooses among a server's tools, and names them. */
export function offersOf(listed: readonly ListedTool[], settings: Settings): Offer[] {
  const { include, exclude, rename } = settings;
  const label = labelOf(settings);
  // A tool that runs only as a task would refuse every call of ours.
  const callable = listed.filter(({ execution }) => execution?.taskSupport !== 'required');
  if (callable.length === 0) throw new SetupError(`${label} has no tools. Check its arguments and its login.`);
  // A slip in `exclude` would otherwise hand the model the very tool that it names.
  checkKnown(label, 'exclude', exclude, listed);
  checkKnown(label, 'include', include ?? [], callable);
  checkKnown(label, 'rename', Object.keys(rename), callable);

  const offers = new Map<string, Offer>();
  for (const { name: serverName, title, description, inputSchema } of callable) {
    if (exclude.includes(serverName) || (include && !include.includes(serverName))) continue;
    const name = nameFor(serverName, settings);
    const rival = offers.get(name)?.serverName ?? serverName;
    // Numbering them would let a new tool on the server move an old one out from under its guards.
    if (rival !== serverName) {
      const both = `${JSON.stringify(rival)} and ${JSON.stringify(serverName)}`;
      throw new SetupError(`${label} has the tools ${both}, which would both be "${name}". Pass one in rename.`);
    }
    offers.set(name, {
      serverName,
      name,
      description: description || title || serverName,
      inputSchema: checkable(inputSchema),
    });
  }
  return [...offers.values()];
}

function checkKnown(label: string, option: string, given: readonly string[], tools: readonly ListedTool[]): void {
  const names = tools.map(({ name }) => name);
  const unknown = given.find((name) => !names.includes(name));
  if (unknown === undefined) return;
  throw new SetupError(
    `${label} has no tool ${JSON.stringify(unknown)}, which ${option} names. Choose from ${JSON.stringify(names)}.`,
  );
}

/** MCP allows names that models refuse. The result depends on no other tool, so that a policy can rely on it. */
function nameFor(serverName: string, { prefix, rename }: Settings): string {
  if (Object.hasOwn(rename, serverName)) return rename[serverName] as string;
  const name = prefix + serverName.replace(/[^\w-]/gu, '_');
  if (name.length <= MAX_NAME_LENGTH) return name;
  const digest = createHash('sha256').update(serverName).digest('hex').slice(0, DIGEST_LENGTH);
  return `${name.slice(0, MAX_NAME_LENGTH - DIGEST_LENGTH - 1)}_${digest}`;
}
