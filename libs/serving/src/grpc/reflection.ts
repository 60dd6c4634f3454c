import { fileURLToPath } from 'node:url';
import { fromBinary, toBinary } from '@bufbuild/protobuf';
import { type DescriptorProto, FileDescriptorProtoSchema } from '@bufbuild/protobuf/wkt';
import type { Server } from '@grpc/grpc-js';
import { loadSync, type MessageTypeDefinition } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import { protoPath as HEALTH_PROTO } from 'grpc-health-check';

const PROTO_ROOT = fileURLToPath(new URL('../../../../proto', import.meta.url));

export function addReflection(server: Server, protoFile: string): void {
  const types = loadSync([protoFile, HEALTH_PROTO], { keepCase: true, includeDirs: [PROTO_ROOT] });
  // Any one type carries the descriptors of all the files.
  const type = types['grpc.health.v1.HealthCheckRequest'] as MessageTypeDefinition<object, object>;
  const files = { ...type, fileDescriptorProtos: type.fileDescriptorProtos.map(standardize) };
  new ReflectionService({ files }).addToServer(server);
}

/** The loader leaves out JSON names, and misnames the entries of maps, for which grpcurl rejects the whole file. */
function standardize(descriptor: Buffer): Buffer {
  const file = fromBinary(FileDescriptorProtoSchema, descriptor);
  for (const message of file.messageType.flatMap(withNested)) {
    for (const field of message.field) {
      field.jsonName = field.name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
      const entry = message.nestedType.find(({ name, options }) => options?.mapEntry && name === field.typeName);
      if (!entry) continue;
      entry.name = `${field.jsonName.replace(/^./, (letter) => letter.toUpperCase())}Entry`;
      field.typeName = entry.name;
    }
  }
  return Buffer.from(toBinary(FileDescriptorProtoSchema, file));
}

function withNested(message: DescriptorProto): DescriptorProto[] {
  return [message, ...message.nestedType.flatMap(withNested)];
}
