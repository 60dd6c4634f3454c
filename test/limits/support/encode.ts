/** Encodes a protobuf message, with defaults for what is left out. */
export function encoded(type, fields): Uint8Array {
  return type.encode(complete(type, fields)).finish();
}

export function complete(type, fields) {
  return { ...type.decode(new Uint8Array()), ...fields };
}
