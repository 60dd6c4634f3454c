export function toBase64(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64');
}

/** JSON for a model to read. Bytes become base64, as the AWS client writes them. */
export function toJsonText(value: unknown): string {
  return JSON.stringify(value, function (this: Record<string, unknown>, key, part: unknown) {
    // `part` has been through `toJSON`, which a Buffer has.
    const original = this[key];
    return original instanceof Uint8Array ? toBase64(original) : part;
  });
}
