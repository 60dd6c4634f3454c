import { tooManyValues } from 'hookbus/internal/serving';
import { checkFieldCount } from 'hookbus/internal/serving/grpc';
import { countJsonValues, InvalidValue, MAX_VALUES, TooManyValues } from 'hookbus/internal/values';
import type { InvokeRequest, ResumeRequest } from 'hookbus/proto/agent';

/** A request holds at most `MAX_VALUES` protobuf fields, and as many values in all of its JSON together. */

/** Refuses a request past the limit, before any of its JSON is parsed. */
export function checkValueCount(request: object): void {
  checkFieldCount(request);
  if (holdsTooManyValues(request)) throw tooManyValues();
}

function holdsTooManyValues({ content = [], answers = [] }: Partial<InvokeRequest & ResumeRequest>): boolean {
  let left = MAX_VALUES;
  for (const part of [...content.map(({ kind }) => kind), ...answers.map(({ value }) => value)]) {
    try {
      left -= part?.$case === 'json' ? countJsonValues(part.value, left) : 1;
    } catch (error) {
      if (error instanceof TooManyValues) return true;
      // JSON that nests too deep is refused when it is read, with its place in the request.
      if (!(error instanceof InvalidValue)) throw error;
    }
  }
  return left < 0;
}
