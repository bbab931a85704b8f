// Placing and adding again, on the real repositories that --corpus names.
import { basename } from 'node:path';
import type { Bench } from '../measure.ts';
import { raceAdd, raceAddOfOne } from './add.ts';
import { racePlace } from './place.ts';

export async function real(bench: Bench): Promise<void> {
  const sources = bench.corpus.real;
  for (const source of sources) {
    await racePlace(bench, basename(source.name), source, 3);
    await raceAdd(bench, basename(source.name), source);
  }
  const [biggest] = sources.toSorted((a, b) => b.bytes - a.bytes);
  if (biggest) await raceAddOfOne(bench, basename(biggest.name), biggest);
}
