import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { SetupError } from 'hookbus';
import { InvalidValue } from 'hookbus/internal/values';
import split from 'split2';
import { fromLine, NewerFormat, type RecordedEvent } from './format.js';

/** The splitter goes over a whole line again with each chunk, and one event may be 32 MiB. */
const CHUNK_BYTES = 2 ** 20;

/** A CR at the end of a chunk waits for the next, which may start with its LF. */
const LINE_END = /\r?\n|\r(?!$)/;

export type Entry = { readonly line: number; readonly bytesRead: number } & (
  | { readonly event: RecordedEvent }
  | { readonly cut: true }
);

/** The events of a recording, one at a time. Only the last entry can be a line that was cut short. */
export async function* readRecording(file: string): AsyncGenerator<Entry> {
  let line = 0;
  let bytesRead = 0;
  let cut: { line: number; error: SetupError } | undefined;
  for await (const raw of linesOf(file)) {
    line++;
    bytesRead += Buffer.byteLength(raw) + 1;
    // To `trim`, a byte-order mark is white space too.
    const text = raw.trim();
    if (text === '') continue;
    if (cut) throw cut.error;
    try {
      yield { line, bytesRead, event: fromLine(text) };
    } catch (cause) {
      if (!(cause instanceof InvalidValue)) throw cause;
      const advice = cause instanceof NewerFormat ? 'Use a newer hookbus' : 'Mend or delete that line';
      const error = new SetupError(`Can't read ${file}:${line}: ${cause.message}. ${advice}.`, { cause });
      if (!isCut(text)) throw error;
      cut = { line, error };
    }
  }
  if (cut) yield { line: cut.line, bytesRead, cut: true };
}

function isCut(text: string): boolean {
  try {
    JSON.parse(text);
    return false;
  } catch {
    return text.startsWith('{');
  }
}

async function* linesOf(file: string): AsyncGenerator<string> {
  try {
    // Errors reach the loop through the last stream.
    yield* pipeline(createReadStream(file, { highWaterMark: CHUNK_BYTES }), split(LINE_END), () => {});
  } catch (cause) {
    const { code = '', message } = cause as NodeJS.ErrnoException;
    const problem = { ENOENT: 'there is no such file', EISDIR: 'it is a directory' }[code] ?? message.split(',')[0];
    throw new SetupError(`Can't read ${file}: ${problem}. Give a file that "hookbus record" wrote.`, { cause });
  }
}
