const SIGNALS = ['SIGTERM', 'SIGINT'] as const;

/** Turns the first SIGTERM or SIGINT into a request to drain. A second ends the process at once, which is safe too. */
export function stopSignal(): { readonly signal: AbortSignal; readonly stopped: Promise<void> } {
  const controller = new AbortController();
  const stopped = new Promise<void>((resolve) => {
    const stop = () => {
      for (const name of SIGNALS) process.off(name, stop);
      controller.abort();
      resolve();
    };
    for (const name of SIGNALS) process.on(name, stop);
  });
  return { signal: controller.signal, stopped };
}
