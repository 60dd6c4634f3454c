import type { EventEmitter } from 'node:events';
import type { ServerDuplexStream, ServerUnaryCall, ServerWritableStream, sendUnaryData } from '@grpc/grpc-js';
import type { Call, Reply } from '../calls/calls.js';
import { hungUp, Refusal } from '../calls/failures.js';
import { identityOf, methodOf } from './identity.js';
import { toStatus } from './status.js';

type GrpcCall = EventEmitter & Pick<ServerUnaryCall<unknown, unknown>, 'metadata' | 'getPath' | 'getDeadline'>;

/** A call as `Calls` takes it. */
export function grpcCall<T>(call: GrpcCall, reply: Reply<T>): Call<T> {
  const { metadata } = call;
  return {
    transport: 'grpc',
    method: methodOf(call.getPath()),
    identity: identityOf(metadata),
    headers: metadata.getMap(),
    reply,
    onHangUp(listener) {
      const cancelled = () => listener(whyCancelled(call));
      call.on('cancelled', cancelled);
      return () => void call.off('cancelled', cancelled);
    },
  };
}

export function streamed<T, Wire>(
  call: ServerWritableStream<unknown, Wire> | ServerDuplexStream<unknown, Wire>,
  toWire: (message: T) => Wire,
): Reply<T> {
  return {
    write: (message, taken) => call.write(toWire(message), taken),
    end: () => call.end(),
    fail: (failure) => call.emit('error', toStatus(failure)),
  };
}

/** A method that sends nothing answers with an empty message. */
export function unary<T>(reply: sendUnaryData<T>): Reply<T> {
  let response = {} as T;
  return {
    write(message, taken) {
      response = message;
      taken();
    },
    end: () => reply(null, response),
    fail: (failure) => reply(toStatus(failure)),
  };
}

function whyCancelled(call: GrpcCall): Refusal {
  return Number(call.getDeadline()) <= Date.now() ? new Refusal('deadline', "The call's deadline passed.") : hungUp();
}
