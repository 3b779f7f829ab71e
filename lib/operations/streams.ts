import { setTimeout as sleep } from 'node:timers/promises';

/** What every long operation takes. After `signal` aborts, it stops at the next safe point. */
export interface Controls<Progress> {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

const READ_AHEAD = 16;

/** Maps a stream in order, a few items at a time, so that neither time nor memory depends on how long it is. */
export async function* mapAhead<T, R>(
  items: AsyncIterable<T> | Iterable<T>,
  map: (item: T) => Promise<R>,
): AsyncGenerator<R> {
  const pending: Promise<R>[] = [];
  try {
    for await (const item of items) {
      const result = map(item);
      // Its failure is thrown when its turn comes.
      result.catch(() => undefined);
      if (pending.push(result) >= READ_AHEAD) yield await (pending.shift() as Promise<R>);
    }
    while (pending.length > 0) yield await (pending.shift() as Promise<R>);
  } finally {
    await Promise.allSettled(pending);
  }
}

/** Sleeps, but no longer than until `signal` aborts. */
export const pause = (ms: number, signal?: AbortSignal): Promise<void> =>
  sleep(Math.max(ms, 0), undefined, { signal }).catch(() => undefined);

export interface Page<T> {
  items: T[];
  /** Give it as `after` for the next page. Absent on the last. */
  next?: string;
}

export interface PageRequest {
  /** Default 100. */
  limit?: number;
  after?: string;
}

/** One page of an unordered stream, in the order of `idOf`. It reads the whole stream, and holds two pages at most. */
export async function pageOf<T>(
  stream: AsyncIterable<T> | Iterable<T>,
  idOf: (item: T) => string,
  { limit = 100, after = '' }: PageRequest = {},
): Promise<Page<T> & { total: number }> {
  const first = (all: T[]): T[] => all.sort((a, b) => (idOf(a) < idOf(b) ? -1 : 1)).slice(0, limit);
  let kept: T[] = [];
  let [total, later] = [0, 0];
  for await (const item of stream) {
    total++;
    if (idOf(item) <= after) continue;
    later++;
    if (kept.push(item) >= 2 * limit) kept = first(kept);
  }
  const items = first(kept);
  return { items, total, next: later > limit ? idOf(items.at(-1) as T) : undefined };
}
