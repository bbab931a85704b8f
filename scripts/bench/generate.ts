// Repositories shaped like the public ones. One seed always gives the same commits.
import { createCipheriv, createHash } from 'node:crypto';

export type Files = [path: string, content: Buffer][];
export type Random = ReturnType<typeof createRandom>;

export const KB = 1024;
export const MB = 1024 * KB;

/** As in anthropics/skills, a few skills hold most of the files. */
const FILES_A_SKILL = [83, 63, 61, 56, 28, 20, 14, 12, 11, 10, 9, 7, 6, 6, 5, 3, 2, 2, 1, 1];

export const SHAPES = {
  /** 20 skills, 400 files, 10 MB. */
  small: (random: Random): Files => FILES_A_SKILL.flatMap((files, at) => skill(random, at, files, 26 * KB)),
  /** 800 skills of 4 or 5 files on average. */
  large: (random: Random): Files => times(800, (at) => skill(random, at, 1 + random.below(8), 8 * KB)).flat(),
  /** One small skill in 100 MB of other things, of which three quarters do not compress. */
  bulky: (random: Random): Files => [
    ...skill(random, 0, 4, 8 * KB),
    ...folder('site/images', 300, '.png', () => random.bytes(256 * KB)),
    ...folder('site/pages', 1600, '.md', () => random.text(16 * KB)),
  ],
};

export function skill(random: Random, number: number, files: number, meanSize: number): Files {
  const name = `skill-${number}`;
  const head = `---\nname: ${name}\ndescription: Use for ${random.text(200).toString().replaceAll('\n', ' ')}.\n---\n`;
  const bundled = times(files - 1, (at): Files[number] => {
    const size = random.size(meanSize);
    if (at % 8 === 7) return [`assets/${at}.ttf`, random.bytes(size)];
    return [at % 3 === 0 ? `scripts/${at}.sh` : `references/${at % 4}/${at}.md`, random.text(size)];
  });
  const all: Files = [['SKILL.md', Buffer.concat([Buffer.from(head), random.text(random.size(8 * KB))])], ...bundled];
  return all.map(([path, content]) => [`skills/${name}/${path}`, content]);
}

export function folder(path: string, files: number, extension: string, content: () => Buffer): Files {
  return times(files, (at) => [`${path}/${at}${extension}`, content()]);
}

export function times<T>(length: number, make: (at: number) => T): T[] {
  return Array.from({ length }, (_, at) => make(at));
}

export function createRandom(seed: string) {
  const stream = createCipheriv('aes-256-ctr', createHash('sha256').update(seed).digest(), Buffer.alloc(16));
  const bytes = (length: number) => stream.update(Buffer.alloc(length));
  const below = (limit: number) => bytes(4).readUInt32LE() % limit;
  const words = times(256, (at) => String.fromCharCode(...bytes(2 + below(8)).map(toLetter)) + (at % 12 ? ' ' : '\n'));
  return {
    bytes,
    below,
    /** Exponentially distributed: many small files, and a few large ones. */
    size: (mean: number) => Math.ceil(64 - mean * Math.log((1 + below(1000)) / 1001)),
    /** Compresses about as well as prose and code do. */
    text: (length: number) =>
      Buffer.alloc(length, Array.from(bytes(Math.ceil(length / 5)), (at) => words[at]).join('')),
  };
}

function toLetter(byte: number): number {
  return 97 + (byte % 26);
}
