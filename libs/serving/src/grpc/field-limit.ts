import { BinaryReader } from '@bufbuild/protobuf/wire';
import type { MethodDefinition, ServiceDefinition } from '@grpc/grpc-js';
import { limitFields, TooManyValues } from 'hookbus/internal/values';
import { tooManyValues } from '../calls/failures.js';

/** Stands in for a request with too many fields, since gRPC reports whatever its decoding throws as an internal error. */
const TOO_MANY_FIELDS = {};

/** The service, with decoders that stop at the limit. Each request must then pass `checkFieldCount`. */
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

export function checkFieldCount(request: object): void {
  if (request === TOO_MANY_FIELDS) throw tooManyValues();
}
