/** Shortens text bounds for either format. Lengths count code points, and a bound only ever moves outwards. */

const LAST_CODE_POINT = 0x10ffff;

/** A character takes at most two UTF-16 units, so the rest of a long text need not be split up. */
export const cutLowerText = (text: string, length: number): string =>
  Array.from(text.slice(0, 2 * length))
    .slice(0, length)
    .join('');

/** A shortened upper bound is raised in its last place that can be. Undefined if none can. */
export function cutUpperText(text: string, length: number): string | undefined {
  const cut = cutLowerText(text, length);
  if (cut === text) return text;
  const characters = Array.from(cut);
  for (let last = characters.pop(); last !== undefined; last = characters.pop()) {
    const next = (last.codePointAt(0) ?? 0) + 1;
    // The code points after U+D7FF are surrogates, which are not characters.
    if (next <= LAST_CODE_POINT) return characters.join('') + String.fromCodePoint(next === 0xd800 ? 0xe000 : next);
  }
  return undefined;
}
