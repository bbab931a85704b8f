// Checks the JSON that skillmount wrote itself and reads back. zod, which checks the files that people write, takes
// longer to load than a placement takes to run.

/**
 * The name of a type, with `?` if it may be null or absent; a list of one shape; an object of shapes, where the key `*`
 * stands for every key; or a test.
 */
export type Shape = string | [Shape] | { [key: string]: Shape } | ((value: unknown) => boolean);

export function hasShape(value: unknown, shape: Shape): boolean {
  if (typeof shape === 'function') return shape(value);
  if (typeof shape === 'string') return shape.startsWith(typeof value) || (shape.endsWith('?') && value == null);
  if (Array.isArray(shape)) return Array.isArray(value) && value.every((item) => hasShape(item, shape[0]));
  if (typeof value !== 'object' || value === null) return false;
  const fields = value as Record<string, unknown>;
  for (const key in shape) {
    const inner = shape[key] as Shape;
    if (!(key === '*' ? hasShape(Object.values(fields), [inner]) : hasShape(fields[key], inner))) return false;
  }
  return true;
}

export function optional(shape: Shape): Shape {
  return (value) => value == null || hasShape(value, shape);
}

export function matching(pattern: RegExp): Shape {
  return (value) => typeof value === 'string' && pattern.test(value);
}

/** Nothing if the bytes are not JSON. */
export function parseJson(bytes: Buffer | string): unknown {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
}
