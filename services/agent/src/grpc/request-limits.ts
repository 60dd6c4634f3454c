import { BinaryReader } from '@bufbuild/protobuf/wire';
import { type MethodDefinition, type ServiceDefinition } from '@grpc/grpc-js';
import { countJsonValues, InvalidValue, limitFields, MAX_VALUES, TooManyValues } from 'hookbus/internal/values';
import type { InvokeRequest, ResumeRequest } from 'hookbus/proto/agent';
import { tooManyValues } from '../methods/requests.js';

/** A request holds at most `MAX_VALUES` protobuf fields, and as many values in all of its JSON together. */

/** Stands in for a request with too many fields, since gRPC reports whatever its decoding throws as an internal error. */
const TOO_MANY_FIELDS = {};

/** The service, with decoders that stop at the limit. Each request must then pass `checkValueCount`. */
export function withFieldLimit(service: ServiceDefinition): ServiceDefinition {
  const limited = (method: MethodDefinition<unknown, unknown>) => ({
    ...method,
    requestDeserialize(bytes: Buffer) {
      try {
        // The generated decoders take a reader as well as bytes.
        return method.requestDeserialize(limitFields(new BinaryReader(bytes)) as unknown as Buffer);
      } catch (error) {
        if (error instanceof TooManyValues) return TOO_MANY_FIELDS;
        throw error;
      }
    },
  });
  return Object.fromEntries(Object.entries(service).map(([name, method]) => [name, limited(method)]));
}

/** Refuses a request past the limit, before any of its JSON is parsed. */
export function checkValueCount(request: object): void {
  if (request === TOO_MANY_FIELDS || holdsTooManyValues(request)) throw tooManyValues();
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
