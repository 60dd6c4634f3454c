import { expect, onTestFinished, test, vi } from 'vitest';
import { reportExportFailure, warningLogger } from './sdk-problems.js';

function captureStderr() {
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  return () => write.mock.calls.map(([line]) => line);
}

test('a warning loses the credentials of a URL', () => {
  const lines = captureStderr();
  warningLogger.warn("Could not parse 'https://me:hunter2@collector/v1?key=hunter2'");
  expect(lines()).toEqual(["OpenTelemetry: Could not parse 'https://collector/v1'\n"]);
});

test('warnings that differ only in a count are reported once', () => {
  const lines = captureStderr();
  warningLogger.warn('Dropped 3 spans');
  warningLogger.warn('Dropped 41 spans');
  expect(lines()).toEqual(['OpenTelemetry: Dropped 3 spans\n']);
});

test('a lasting export failure is reported every five minutes', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const lines = captureStderr();
  for (let minute = 0; minute < 6; minute++) {
    reportExportFailure(Object.assign(new AggregateError([]), { code: 'ECONNREFUSED' }));
    vi.advanceTimersByTime(60_000);
  }
  expect(lines()).toEqual(Array(2).fill(expect.stringContaining('not exported: ECONNREFUSED.')));
});
