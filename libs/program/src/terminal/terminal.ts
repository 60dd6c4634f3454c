import { styleText } from 'node:util';

/** One at a time: given a list, Node 20 colours text even for a pipe. */
export type Style = Extract<Parameters<typeof styleText>[0], string>;

/** Control characters can move the cursor or set the clipboard, and direction marks can reorder what is shown. */
const UNSAFE = /(?![\n\t])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Text from a model, a hook or a peer, with whatever a terminal would act on made visible. It keeps line breaks. */
export function safeText(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(UNSAFE, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Like `safeText`, on one line, so that it can't pass for a line of ours. */
export function safeLine(text: string): string {
  return safeText(text).replace(/[\n\t]+/g, ' ');
}

/** Colours text if the stream is a terminal that wants it. It heeds NO_COLOR and FORCE_COLOR. */
export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return styleText(style, text, { stream, validateStream: true });
}

/** `JSON.stringify` lets some control characters through. `safeText` escapes them as JSON does, so the value stays exact. */
export function printJson(json: string): void {
  process.stdout.write(`${safeText(json)}\n`);
}

/** A word as it must be typed in a shell. */
export function forShell(word: string): string {
  return /^[\w./@][\w.:/@-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
