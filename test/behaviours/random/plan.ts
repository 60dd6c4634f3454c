import fc from 'fast-check';

/** A chain of hooks around one tool call, as plain data. */
export type Plan = readonly PlannedService[];

interface PlannedService {
  readonly name: string;
  readonly remote: boolean;
  readonly hooks: readonly PlannedHook[];
}

export interface PlannedHook {
  readonly event: 'BeforeToolCall' | 'AfterToolCall';
  readonly kind: 'callback' | 'guard';
  readonly priority: number;
  readonly onFailure: 'abort' | 'continue';
  readonly shadow: boolean;
  readonly tool: 'echo' | 'other' | '*';
  /** What a callback does besides signing the notes. A guard can only cancel or lift. */
  readonly write: 'nothing' | 'edit' | 'mock' | 'reroute' | 'cancel' | 'lift';
  /** How it ends, once it has written. */
  readonly ending: 'ok' | 'threw' | 'invalid';
}

/** Picks among the values evenly, so a repeated one is more likely. Most chains should get past their first hook. */
const among = fc.constantFrom;

const hook: fc.Arbitrary<PlannedHook> = fc.record({
  event: among('BeforeToolCall', 'AfterToolCall'),
  kind: among('callback', 'callback', 'guard'),
  priority: among(0, 0, -1, 0.5, 10),
  onFailure: among('continue', 'abort'),
  shadow: among(false, false, false, false, false, true),
  tool: among('*', '*', '*', 'echo', 'other'),
  write: among('nothing', 'edit', 'edit', 'edit', 'mock', 'reroute', 'cancel', 'cancel', 'lift'),
  ending: among('ok', 'ok', 'ok', 'ok', 'ok', 'ok', 'ok', 'ok', 'threw', 'invalid'),
});

export function plans(remote: fc.Arbitrary<boolean>): fc.Arbitrary<Plan> {
  const hooks = fc.array(hook, { minLength: 1, maxLength: 6, size: 'max' });
  const service = fc.record({ name: among('a', 'b', 'c', 'd', 'e'), remote, hooks });
  return fc.uniqueArray(service, { selector: ({ name }) => name, minLength: 1, maxLength: 4, size: 'max' });
}
