import type { HookRef, ToolResult } from 'hookbus';
import type { Progress } from 'hookbus/host';
import { Refusal, toFailure } from 'hookbus/internal/serving';
import { fromPlainJson, InvalidValue, MAX_VALUES, TooManyValues, toPlainJson } from 'hookbus/internal/values';
import type * as wire from 'hookbus/proto/host';

/** The small conversions between the engine's values and those of the protocol. */

export type Answer = wire.StepsResponse['kind'];

/** Sends what answers no request. */
export type Notify = (kind: Answer) => void;

export const PROCEED: Answer = { $case: 'proceed', value: {} };

export function invalid(message: string): Refusal {
  return new Refusal('invalid_input', message);
}

/** Names the part of the request that `read` finds fault with. */
export function reading<T>(what: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof InvalidValue)) throw error;
    const code = error instanceof TooManyValues ? 'too_large' : 'invalid_input';
    throw new Refusal(code, `The request's ${what} can't be used: ${error.message}.`);
  }
}

/** Gives nothing for a field that was left out. The engine checks the value's shape. */
export function readJson<T>(what: string, json: string, maxValues = MAX_VALUES): T | undefined {
  return json === '' ? undefined : reading(what, () => fromPlainJson(json, maxValues) as T);
}

export function fromWireError({ name, code, message }: wire.StepError): Error {
  return Object.assign(new Error(message), { name: name || 'Error' }, code && { code });
}

export function toWireError(error: unknown): wire.StepError {
  const { message, kind } = toFailure(error);
  const { error: name, code = '', service = '', hook = '', event = '' } = kind;
  return { name, code, message, service, hook, event };
}

export function toWireResult(result: ToolResult, cancelledBy: HookRef | undefined): wire.StepsResponse_Result {
  return { toolResult: toPlainJson(result), cancelledBy: cancelledBy ? toPlainJson(cancelledBy) : '' };
}

export function toWireProgress(event: Progress): wire.StepsResponse_Progress {
  switch (event.type) {
    case 'text':
      return { kind: { $case: 'text', value: event.text } };
    case 'reset':
      return { kind: { $case: 'reset', value: true } };
    case 'toolUse':
      return { kind: { $case: 'toolUse', value: toPlainJson(event.toolUse) } };
    case 'toolResult':
      return { kind: { $case: 'toolResult', value: toWireResult(event.toolResult, event.cancelledBy) } };
  }
}
