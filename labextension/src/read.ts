/** Readers check untrusted JSON and copy out only what its type names. The generated wire.ts combines them. */

export type Reader<T> = (value: unknown, depth: number) => T;

/** Far more than any real message needs, and far less than would overflow the stack while drawing. */
const MAX_DEPTH = 24;

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function fail(expected: string): never {
  throw new TypeError(`Expected ${expected}`);
}

export const string: Reader<string> = value => (typeof value === 'string' ? value : fail('a string'));

export const boolean: Reader<boolean> = value => (typeof value === 'boolean' ? value : fail('a boolean'));

export const number: Reader<number> = value =>
  typeof value === 'number' && Number.isFinite(value) ? value : fail('a number');

export function oneOf<const T>(...choices: T[]): Reader<T> {
  return value => choices.find(choice => choice === value) ?? fail(`one of ${choices.join(', ')}`);
}

export function nullable<T>(reader: Reader<T>): Reader<T | null> {
  return (value, depth) => (value === null ? null : reader(value, depth));
}

export function orElse<T>(reader: Reader<T>, fallback: unknown): Reader<T> {
  return (value, depth) => reader(value === undefined ? fallback : value, depth);
}

export function list<T>(reader: Reader<T>): Reader<T[]> {
  return (value, depth) => (Array.isArray(value) ? value.map(item => reader(item, depth)) : fail('a list'));
}

export function pair<A, B>(first: Reader<A>, second: Reader<B>): Reader<[A, B]> {
  return (value, depth) =>
    Array.isArray(value) && value.length === 2
      ? [first(value[0], depth), second(value[1], depth)]
      : fail('a pair');
}

export function shape<T>(fields: { [K in keyof T]: Reader<T[K]> }): Reader<T> {
  return (value, depth) => {
    if (!isObject(value)) return fail('an object');
    if (depth > MAX_DEPTH) return fail('less nesting');
    const entries = Object.entries<Reader<unknown>>(fields);
    return Object.fromEntries(entries.map(([key, reader]) => [key, reader(value[key], depth + 1)])) as T;
  };
}

export function tagged<T extends { type: string }>(cases: Record<T['type'], Reader<T>>): Reader<T> {
  const readTag = oneOf(...(Object.keys(cases) as T['type'][]));
  return (value, depth) =>
    isObject(value) ? cases[readTag(value.type, depth)](value, depth) : fail('an object');
}
