import type { Failure, HookSpec } from 'hookbus/internal/contract';

/** Has the shape of a pino logger. Nothing that is logged holds conversation content. */
export interface Logger {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
}

/** Names the service in each entry, as a process may run several. */
export function loggerFor(service: string, logger: Logger | undefined): Logger {
  return {
    info: (fields, message) => logger?.info({ service, ...fields }, message),
    warn: (fields, message) => logger?.warn({ service, ...fields }, message),
  };
}

/** An error's message may quote the conversation, so only where it was thrown is logged. */
export function logFailure(logger: Logger, { name, event }: HookSpec, { code, cause }: Failure): void {
  const thrown = cause instanceof Error ? { error: cause.name, at: framesOf(cause) } : {};
  logger.warn({ hook: name, event, code, ...thrown }, 'A hook failed');
}

function framesOf({ stack, message }: Error): string[] {
  if (typeof stack !== 'string' || typeof message !== 'string') return [];
  const start = stack.indexOf(message);
  const lines = start < 0 ? [] : stack.slice(start + message.length).split('\n');
  return lines
    .filter((line) => line.startsWith('    at '))
    .slice(0, 3)
    .map((line) => line.slice('    at '.length));
}
