import { stat } from 'node:fs/promises';
import { type HookProvider, SetupError } from 'hookbus';
import { readRecording } from '../recording/read-recording.js';
import { Candidate } from './candidate.js';
import { Judge } from './judge.js';
import { ProgressBar } from './progress-bar.js';
import { Report } from './report.js';

interface ReplayOptions {
  /** Live services that go away, besides those that share a name with a provider. */
  readonly replaces?: readonly string[];
  readonly examples: number;
}

/** Runs providers over a recording, an event at a time and in its order. */
export async function replayRecording(
  file: string,
  providers: readonly HookProvider[],
  { replaces = [], examples }: ReplayOptions,
): Promise<Report> {
  const names = providers.map(({ name }) => name);
  const judge = new Judge(new Candidate(providers), new Set([...names, ...replaces]));
  const report = new Report(names, examples);
  const progress = new ProgressBar((await stat(file).catch(() => undefined))?.size ?? 0);
  try {
    for await (const entry of readRecording(file)) {
      if ('cut' in entry) {
        report.cutLine = entry.line;
        break;
      }
      progress.update(entry.bytesRead, ++report.events);
      if (judge.earlier.has(entry.event)) {
        report.repeats++;
        continue;
      }
      report.add(await judge.judge(entry.event), entry.event, entry.line);
      judge.earlier.add(entry.event);
    }
  } finally {
    progress.clear();
  }

  const stranger = replaces.find((service) => !judge.replacedSeen.has(service));
  if (stranger) throw new SetupError(`No service named "${stranger}" decided anything in ${file}. Check --replaces.`);
  report.replaced = [...judge.replacedSeen].sort();
  report.timing = { candidate: judge.timings.summary(), live: judge.liveTimings.summary() };
  return report;
}
