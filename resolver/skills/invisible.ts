// A model reads characters that a reviewer cannot see, so they can carry instructions past review.
import { isAscii, isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { FileEntry } from '../../cache/digest.ts';
import type { Draft } from '../../cache/draft.ts';
import { SkillmountError } from '../../support/error.ts';
import { readChunks } from '../../support/files.ts';
import { mapInSteps, paced, type Steps } from '../../support/pause.ts';

const INVISIBLE = /[\u202a-\u202e\u2066-\u2069\u{e0001}-\u{e007f}]|[\u{e0100}-\u{e01ef}]/u;
/** How their UTF-8 starts, in bytes read as latin1. Looking for that is several times quicker than decoding. */
const SUSPECT_BYTES = /\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]|\xf3\xa0/;
/** Their honest uses: the three flags that are spelt in tags, and one variation selector after an ideograph. */
const HONEST = /\p{RGI_Emoji_Tag_Sequence}|\p{Ideographic}[\u{e0100}-\u{e01ef}]/gv;
const SHOWN = 10;

/** Refuses drafts with such characters in their text. Files with a hash in `accepted` are pinned already. */
export async function checkInvisible(drafts: readonly Draft[], accepted: ReadonlySet<string>): Promise<void> {
  const findings: string[] = [];
  for (const draft of drafts) {
    for (const file of draft.files.filter(({ hash }) => !accepted.has(hash)))
      findings.push(...(await paced(scan(draft, file))).slice(0, SHOWN + 1));
  }
  if (findings.length === 0) return;
  const more = findings.length > SHOWN ? ['and more'] : [];
  const lines = [...findings.slice(0, SHOWN), ...more].map((line) => `  ${line}`);
  throw new SkillmountError(
    'invalid-skill',
    `invisible characters can hide instructions from review:\n${lines.join('\n')}`,
    'read those lines; if they are harmless, pass --allow-invisible',
  );
}

function* scan(draft: Draft, { path, executable }: FileEntry): Steps<string[]> {
  const file = join(draft.folder, path);
  // Prose and scripts are scanned even if they hold a byte that is not UTF-8.
  const surelyText = /\.(md|mdx|txt|py|sh|[cm]?[jt]s)$/i.test(path);
  if (!(yield* mayHoldAny(file, surelyText))) return [];
  const bytes = readFileSync(file);
  if (!surelyText && !isUtf8(bytes) && !(executable && bytes.subarray(0, 2).toString() === '#!')) return [];
  const found = yield* mapInSteps(bytes.toString().split('\n').entries(), ([at, line]) => {
    const code = INVISIBLE.exec(line.replace(HONEST, ''))?.[0].codePointAt(0);
    return code === undefined ? [] : `${draft.name}/${path}:${at + 1}: U+${code.toString(16).toUpperCase()}`;
  });
  return found.flat();
}

/** Scans a file's bytes in chunks, so that only a file that may hold such a character is read whole. */
function* mayHoldAny(file: string, surelyText: boolean): Steps<boolean> {
  let tail: string | undefined;
  for (const chunk of readChunks(file)) {
    const isFirst = tail === undefined;
    if (isFirst && !surelyText && chunk.includes(0) && !isUtf8(chunk.subarray(0, chunk.lastIndexOf(0)))) return false;
    if (!isAscii(chunk) && SUSPECT_BYTES.test((tail ?? '') + chunk.toString('latin1'))) return true;
    // A character may lie across two chunks.
    tail = chunk.subarray(-2).toString('latin1');
    yield;
  }
  return false;
}
