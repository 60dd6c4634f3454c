export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const whole = new Intl.NumberFormat('en');
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const twoDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });
const moment = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  hourCycle: 'h23',
});

export const formatCount = (count: number) => whole.format(count);
export const formatCompact = (count: number) => compact.format(count);
export const formatTime = (at: number | string) => moment.format(new Date(at));

export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatMs(ms: number): string {
  if (ms < 10) return `${Number(ms.toFixed(ms < 1 ? 2 : 1))} ms`;
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < MINUTE ? `${twoDigits.format(ms / 1000)} s` : formatSpan(ms);
}

/** In its two largest units, as "1 h 59 min". */
export function formatSpan(ms: number): string {
  const part = (unit: number, within = Infinity) => Math.floor((ms % within) / unit);
  if (ms >= DAY) return `${part(DAY)} d ${part(HOUR, DAY)} h`;
  if (ms >= HOUR) return `${part(HOUR)} h ${part(MINUTE, HOUR)} min`;
  return ms >= MINUTE ? `${part(MINUTE)} min ${part(1000, MINUTE)} s` : `${part(1000)} s`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB'][power]}`;
}

/** Shows control and invisible characters as escapes. They could hide or reorder what a person is asked to judge. */
export function visible(text: string): string {
  return text.replace(/(?!\n)[\p{Cc}\p{Default_Ignorable_Code_Point}\p{Zl}\p{Zp}]/gu, (mark) =>
    mark
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );
}
