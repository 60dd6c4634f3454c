export function runAddress(invocationId: string): string {
  return `/runs/${encodeURIComponent(invocationId)}`;
}
