/** `hookbus/internal/serving/grpc`: a secured gRPC port. */

export { checkFieldCount, withFieldLimit } from './field-limit.js';
export { grpcCall, streamed, unary } from './grpc-call.js';
export { serveGrpc } from './serve-grpc.js';
