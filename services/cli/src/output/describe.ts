import { paint, type Style, safeLine } from 'hookbus/internal/terminal';
import type { HookRef, Interrupt, ToolResult, ToolUse } from 'hookbus/proto/agent';

/** Lines about what an agent did. Whatever prints them makes them safe. */

const MAX_EXCERPT_LENGTH = 300;

export function note(line: string, style: Style = 'dim'): void {
  process.stderr.write(`${paint(style, safeLine(line), process.stderr)}\n`);
}

export function describeToolUse({ name, inputJson }: ToolUse): string {
  return `→ ${name} ${excerpt(inputJson)}`;
}

export function describeToolResult({ isError, content, cancelledBy }: ToolResult, name: string): string {
  const parts = content.map(({ kind }) => (typeof kind?.value === 'string' ? kind.value : `[${kind?.$case}]`));
  const said = excerpt(parts.join(' '));
  if (cancelledBy) return `✗ ${name} was refused by ${describeHook(cancelledBy)}: ${said}`;
  return isError ? `✗ ${name} failed: ${said}` : `← ${name} ${said}`;
}

export function describeHook(ref: HookRef | undefined): string {
  return ref ? `${ref.service}/${ref.hook}` : 'a hook';
}

/** Nothing is shortened here: a person is about to approve it. */
export function describeInterrupt({ name, reasonJson, askedBy, toolUses, expiresAt, subAgent }: Interrupt): string[] {
  const reason: unknown = reasonJson && JSON.parse(reasonJson);
  const question = reasonJson ? `${name}: ${typeof reason === 'string' ? reason : reasonJson}` : name;
  return [
    `? ${describeHook(askedBy)} asks ${question}`,
    ...(subAgent ? [`  The sub-agent ${subAgent} wants to call:`] : []),
    ...toolUses.map((call) => `  ${call.name} ${call.inputJson}`),
    ...(expiresAt ? [`  It expires at ${expiresAt}.`] : []),
  ];
}

export function excerpt(text: string): string {
  if (text.length <= MAX_EXCERPT_LENGTH) return text;
  return `${text.slice(0, MAX_EXCERPT_LENGTH)}… (${text.length - MAX_EXCERPT_LENGTH} more characters)`;
}
