export interface Order {
  id: string;
  /** About how large a result to return. */
  bytes?: number;
  /** Makes the input large. */
  lines?: object[];
}

const LINE_BYTES = 84;

export const linesOf = (bytes: number): object[] =>
  Array.from({ length: bytes / LINE_BYTES }, (_, index) => ({
    id: crypto.randomUUID(),
    amountMinor: 1000 + index,
    state: 'authorized',
  }));

/** Takes no time, so that only the layer is measured. Its ids are random, so a second run would show. */
export async function fulfil({ id, bytes = 0 }: Order): Promise<object> {
  return { id, receipt: crypto.randomUUID(), lines: linesOf(bytes) };
}
