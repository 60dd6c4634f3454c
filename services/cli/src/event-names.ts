import { ALL_EVENTS, type EventType, SetupError } from 'hookbus';

/** The events that `--event` options name. Each may list several, with commas between. */
export function eventsNamed(values: readonly string[]): EventType[] {
  return [...new Set(values.flatMap((value) => value.split(',')))].map((name) => {
    const type = ALL_EVENTS.find((known) => known.name === name);
    if (type) return type;
    throw new SetupError(
      `There is no event "${name}". Use any of ${ALL_EVENTS.map((known) => known.name).join(', ')}.`,
    );
  });
}
