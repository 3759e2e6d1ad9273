/** Remembers secrets, to strike them from text that a server or a driver wrote. */
export class Secrets {
  private readonly known = new Set<string>();

  add(...secrets: (string | undefined)[]): void {
    for (const secret of secrets) if (secret) this.known.add(secret).add(encodeURIComponent(secret));
  }

  redact(text: string): string {
    const longestFirst = [...this.known].sort((a, b) => b.length - a.length);
    return longestFirst.reduce((shown, secret) => shown.replaceAll(secret, '***'), text);
  }
}
