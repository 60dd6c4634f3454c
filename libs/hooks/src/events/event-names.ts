import { SetupError } from '../errors.js';
import type { EventType } from './event-type.js';
import { HOOK_EVENTS } from './table.js';

/** The events that `--event` options name. Each may list several, with commas between. */
export function eventsNamed(values: readonly string[]): EventType[] {
  return [...new Set(values.flatMap((value) => value.split(',')))].map((name) => {
    const type = HOOK_EVENTS.find((known) => known.name === name);
    if (type) return type;
    throw new SetupError(
      `There is no event "${name}". Use any of ${HOOK_EVENTS.map((known) => known.name).join(', ')}.`,
    );
  });
}
