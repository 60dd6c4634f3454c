import { appendFileSync, fchmodSync, fstatSync, openSync, readSync } from 'node:fs';
import { SetupError } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import { type RecordedEvent, toLine } from './format.js';
import { readRecording } from './read-recording.js';

const OWNER_ONLY = 0o600;
const LINE_FEED = 0x0a;

/** A recording that is being added to. It is open until the process ends. */
export class RecordingFile {
  static async open(path: string): Promise<RecordingFile> {
    try {
      const descriptor = openSync(path, 'a+', OWNER_ONLY);
      const stats = fstatSync(descriptor);
      if (!stats.isFile()) throw new Error('it is not a regular file');
      if (stats.size > 0) await checkAppendable(path, descriptor, stats.size);
      fchmodSync(descriptor, OWNER_ONLY);
      return new RecordingFile(path, descriptor);
    } catch (cause) {
      throw new SetupError(`Can't record to ${path}: ${toErrorInfo(cause).message.split(',')[0]}. Give another file.`, {
        cause,
      });
    }
  }

  private constructor(
    readonly path: string,
    private readonly descriptor: number,
  ) {}

  /** Synchronous, so that an event is in the file before it leaves its queue, and lines never interleave. */
  append(event: RecordedEvent): void {
    appendFileSync(this.descriptor, toLine(event));
  }
}

async function checkAppendable(path: string, descriptor: number, size: number): Promise<void> {
  const entries = readRecording(path);
  await entries.next().catch((cause: unknown) => {
    throw new Error('it holds something other than a recording in this format', { cause });
  });
  await entries.return(undefined);
  const last = Buffer.alloc(1);
  readSync(descriptor, last, 0, 1, size - 1);
  // More events would put the cut line in the middle, where it stops a replay.
  if (last[0] !== LINE_FEED) throw new Error('its last line is unfinished');
}
