// The archives that we write and read, each against another implementation.
import assert from 'node:assert/strict';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import fc from 'fast-check';
import { extract, pack } from 'tar-stream';
import { packTar, readTar } from '../../cache/archive.ts';
import { gzip } from '../../cache/export/gzip.ts';

const seeded = { seed: 4918, numRuns: 60 };
const parts = fc.array(fc.stringMatching(/^[a-z =#]{1,60}é?$/), { minLength: 1, maxLength: 8 });
const someFiles = fc.array(
  fc.tuple(
    parts.map((list) => list.join('/')),
    fc.string({ maxLength: 1100, size: 'max' }),
  ),
);

async function* inSteps(bytes, step) {
  for (let at = 0; at < bytes.length; at += step) yield bytes.subarray(at, at + step);
}

async function writeAndRead(files) {
  const entries = files.map(([name, text]) => ({ name, mode: 0o444, size: text.length, content: [Buffer.from(text)] }));
  const found = [];
  for await (const entry of packTar(entries).pipe(extract()))
    found.push([entry.header.name, String(await buffer(entry))]);
  assert.deepEqual(found, files);
}

test('what we write can be read, whatever its names', async () => {
  await fc.assert(fc.asyncProperty(someFiles, writeAndRead), seeded);
  // Around where the length of an extended header's record gains a digit.
  for (const length of [88, 987])
    await writeAndRead([0, 1, 2, 3].map((more) => [`é${'a'.repeat(length + more - 1)}`, '']));
});

test('we read what is written, however it arrives', async () => {
  const property = fc.asyncProperty(someFiles, fc.integer({ min: 1, max: 3000 }), async (files, step) => {
    const tar = pack();
    for (const [name, text] of files) tar.entry({ name }, text);
    tar.finalize();
    const found = [];
    for await (const { name, content } of readTar(inSteps(await buffer(tar), step), Error, Error)) {
      found.push([name, String(await buffer(content))]);
    }
    assert.deepEqual(found, files);
  });
  await fc.assert(property, seeded);
});

test('compressed bytes do not depend on how the input arrives', async () => {
  const text = Buffer.from(fc.sample(fc.lorem({ maxCount: 40, size: 'max' }), { seed: 4918, numRuns: 3000 }).join());
  const whole = await buffer(gzip(inSteps(text, text.length)));
  for (const step of [100, 512, 65_536]) assert.ok(whole.equals(await buffer(gzip(inSteps(text, step)))));
});
