import { HookbusError } from 'hookbus';

export type AgentErrorCode =
  'invalid_input' | 'too_large' | 'busy' | 'max_turns' | 'too_deep' | 'unknown_interrupt' | 'paused' | 'out_of_order';

/** The agent refused a call, or gave up on it. A hook's failure is a `HookError` instead. */
export class AgentError extends HookbusError<AgentErrorCode> {
  override readonly name = 'AgentError';
}
