/** Shares one result between callers, but forgets a failure, so that a service outlives a catalog's outage. */
export function retryableOnce<T>(create: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () =>
    (result ??= create().catch((error: unknown) => {
      result = undefined;
      throw error;
    }));
}
