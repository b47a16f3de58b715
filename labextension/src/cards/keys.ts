/**
 * Gives each item a React key that survives the coming and going of items with other names.
 * With an index for a key, a new line above a text box would cost the user its focus and content.
 */
export function keyed<T>(items: readonly T[], nameOf: (item: T) => string): [string, T][] {
  const seen = new Map<string, number>();
  return items.map(item => {
    const name = nameOf(item);
    const count = seen.get(name) ?? 0;
    seen.set(name, count + 1);
    return [`${count} ${name}`, item];
  });
}
