// Tells the catalogue which worktrees use a set, from the records, and where a skill came from, from the origins.
import { existsSync } from 'node:fs';
import { type Digest, parseDigest } from '../cache/digest.ts';
import { isAnchored, isLive, listRecordFiles, MOVED, whereNow } from '../placer/records/files.ts';
import { type PlacedSkill, type PlacementRecord, parseRecord } from '../placer/records/format.ts';
import { readOrigins } from '../resolver/fetch/origins.ts';
import { addressesOf } from '../resolver/fetch/sightings.ts';
import { type Pin, readPin } from '../resolver/project/project.ts';
import { mainCheckout } from '../resolver/repository.ts';
import { sharingWork } from '../server/shared-work.ts';
import type { Origin, Placement, Provenance } from '../server/web/provenance.ts';
import type { Context } from '../support/context.ts';
import { ignoring } from '../support/error.ts';
import { lstatIfExists } from '../support/files.ts';
import { pause, withPauses } from '../support/pause.ts';
import { compare, redact } from '../support/text.ts';

/** The distinct origins of each skill. */
type Origins = Map<Digest, Map<string, Origin>>;
type Recorded = Placement & { file: string };

/** The worktrees of one set nearly always have the same pins, so a few of their records are enough. */
const RECORDS_A_SET = 10;
const FILES_A_TURN = 20;

export function createProvenance(context: Context): Provenance {
  const placements = createPlacementReader(context);
  const fetched = createOriginReader(context);
  return {
    placements,
    async origins(set) {
      const placed: Origins = new Map();
      const users = set ? (await placements()).filter((placement) => placement.set === set) : [];
      for await (const { file } of withPauses(users.slice(0, RECORDS_A_SET)))
        for (const skill of readRecord(file)?.skills ?? [])
          note(placed, parseDigest(skill.digest), placedOrigin(skill));
      const all = await fetched();
      return (skill) => [...((placed.get(skill) ?? all.get(skill))?.values() ?? [])];
    },
  };
}

/** A record counts exactly when it keeps its set from `gc`. It is parsed again only after it has changed. */
function createPlacementReader(context: Context): () => Promise<Recorded[]> {
  const shared = sharingWork<Recorded[]>();
  let known = new Map<string, PlacementRecord | undefined>();
  const read = async () => {
    const placements: Recorded[] = [];
    const current: typeof known = new Map();
    for await (const file of withPauses([...listRecordFiles(context), ...listRecordFiles(context, MOVED)])) {
      const stats = lstatIfExists(file);
      const key = `${file} ${stats?.ino} ${stats?.ctimeMs}`;
      const record = known.get(key) ?? withoutSkills(readRecord(file));
      current.set(key, record);
      if (!record?.set) continue;
      const worktree = whereNow(record.worktree);
      const hasMoved = file.endsWith(MOVED);
      if (!isAnchored(file) && (hasMoved || !isLive({ ...record, worktree }))) continue;
      const missing = hasMoved || !existsSync(worktree.root);
      const { set, preview: trial } = record;
      placements.push({ file, set, project: mainCheckout(worktree), worktree: worktree.root, trial, missing });
    }
    known = current;
    return placements.sort((a, b) => compare(a.worktree, b.worktree));
  };
  return () => shared('', read);
}

/** Each call reads only the files that are new since the last, a few at a time. */
function createOriginReader(context: Context): () => Promise<Origins> {
  const origins: Origins = new Map();
  const seen = new Set<string>();
  return async () => {
    for (;;) {
      const limit = seen.size + FILES_A_TURN;
      const files = readOrigins(context, (name) => seen.size < limit && !seen.has(name) && Boolean(seen.add(name)));
      for (const pin of files.flatMap(({ pins }) => pins)) note(origins, pin.digest, pinnedOrigin(pin));
      if (seen.size < limit) return origins;
      await pause();
    }
  };
}

/** `doctor` reports a record that cannot be read. */
function readRecord(file: string): PlacementRecord | undefined {
  return ignoring(['invalid-file', 'unsupported', 'EACCES'], () => parseRecord(file));
}

function withoutSkills(record: PlacementRecord | undefined): PlacementRecord | undefined {
  return record && { ...record, skills: [], trial: undefined };
}

function note(origins: Origins, skill: Digest, origin: Origin): void {
  const known = origins.get(skill) ?? new Map();
  origins.set(skill, known.set(JSON.stringify(origin), origin));
}

function pinnedOrigin(pin: Pin): Origin {
  const { source, path, ref, tag, commit, patch } = pin;
  // A pin may be of a kind of source that only a later release can read.
  const addresses = ignoring(['usage'], () => addressesOf(pin)) ?? [];
  return { source: redact(source), addresses, path, ref, tag, commit, patched: patch !== undefined };
}

function placedOrigin(skill: PlacedSkill): Origin {
  if (skill.origin === 'layer') return { source: `the layer ${skill.layer}`, addresses: [] };
  return pinnedOrigin(readPin(skill));
}
