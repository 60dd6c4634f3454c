import type { HookError } from 'hookbus';
import { type Fields, isSame } from 'hookbus/internal/values';

/** What the chain of an invocation shares with the chains of all its sub-agents. */
export interface Family {
  failure: HookError | undefined;
  callbacksDone: Promise<unknown>;
  /** The caller's conversation. With one state for all, a value that a hook has hidden from one model stays hidden from the rest. */
  readonly conversation: { state?: Fields | undefined };
}

/** For state that others may have written since a hook saw it: takes from that hook only the keys that it changed. */
export function withChangedKeys(current: Fields, seen: Fields, written: Fields): Fields {
  if (current === seen) return written;
  const kept = Object.entries(current).filter(([key]) => Object.hasOwn(written, key) || !Object.hasOwn(seen, key));
  const changed = Object.entries(written).filter(([key, value]) => !isSame(value, seen[key]));
  return Object.fromEntries([...kept, ...changed]);
}
