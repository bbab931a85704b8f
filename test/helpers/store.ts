import { setDigest, skillDigest } from '../../cache/digest.ts';
import { addFile, createDraft } from '../../cache/draft.ts';
import { cacheOf, withScratch } from '../../cache/layout.ts';
import { publishSet, publishSkill } from '../../cache/publish.ts';
import { paced } from '../../support/pause.ts';

/** Publishes `{ name: { path: content or { executable: content } } }` straight into a home's cache. */
export async function cacheSet(home, skills) {
  const store = cacheOf(home);
  const entries = [];
  await withScratch(store, async (scratch) => {
    for (const [name, files] of Object.entries(skills)) {
      const draft = createDraft(scratch, name, Object.keys(files));
      for (const [path, value] of Object.entries(files)) {
        await addFile(draft, { path, executable: value.executable !== undefined }, [
          Buffer.from(value.executable ?? value),
        ]);
      }
      await paced(publishSkill(store, draft));
      entries.push({ name, digest: skillDigest(draft.files) });
    }
  });
  await publishSet(store, entries);
  return { set: setDigest(entries), digests: Object.fromEntries(entries.map(({ name, digest }) => [name, digest])) };
}
