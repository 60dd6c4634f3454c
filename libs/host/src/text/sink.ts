/** Where the text of a reply goes next. */
export interface Sink {
  write(text: string): void;
  endBlock(): void;
  /** No more will come. */
  close(): void;
}

export function toAll(sinks: readonly Sink[]): Sink {
  if (sinks.length === 1) return sinks[0] as Sink;
  return {
    write(text) {
      for (const sink of sinks) sink.write(text);
    },
    endBlock() {
      for (const sink of sinks) sink.endBlock();
    },
    close() {
      for (const sink of sinks) sink.close();
    },
  };
}
