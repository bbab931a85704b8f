import type { Context } from '../../support/context.ts';
import { recoverable } from '../../support/error.ts';
import { shellCommand } from '../../support/text.ts';
import { selectedAs } from '../project/change.ts';
import type { Pin } from '../project/project.ts';
import type { ProjectLocation } from '../repository.ts';
import { findCandidates, type Skill } from '../skills/discover.ts';
import { isShipped, type Survey } from '../skills/select.ts';
import { sourceOf } from '../source/grammar.ts';
import { isAt, type OpenSource, withSource } from '../source/open.ts';

export interface AvailableSkill {
  name: string;
  source: string;
  /** The command that pins it. */
  command: string;
}

/** The unpinned skills that upstream has added since the `previous` pins. For a source with no history, all of them. */
export async function newUpstream(
  context: Context,
  location: ProjectLocation,
  found: Survey,
  pins: Pin[],
  previous: Pin[],
): Promise<AvailableSkill[]> {
  const { source, ref, commit, type } = found.opened;
  const earlier = previous.find((pin) => !isAt(found.opened, pin));
  if ((commit || type) && !earlier) return [];
  const taken = new Set(pins.map((pin) => selectedAs(pin).own));
  let others = found.skills.filter(isShipped(found)).filter(({ name }) => !taken.has(name));
  if (earlier && (earlier.commit || earlier.tag) && others.length > 0) {
    const spec = { ...sourceOf(earlier), commit: earlier.commit, tag: earlier.tag };
    const compare = async (old: OpenSource) => {
      others = await absentFrom(old, others);
    };
    // If the pinned version cannot be fetched, any unpinned skill may be new.
    await withSource(context, location, spec, compare).catch(recoverable);
  }
  return [...new Set(others.map(({ name }) => name))].map((name) => ({
    name,
    source,
    command: shellCommand(['skillmount', 'add', source, '--skill', name, ...(ref ? ['--ref', ref] : [])]),
  }));
}

/** The skills that an older tree lacks. A skill that has only moved is recognised by its `SKILL.md` or its name. */
async function absentFrom({ tree, rootName }: OpenSource, skills: Skill[]): Promise<Skill[]> {
  const { candidates } = await findCandidates(tree, '', rootName);
  const ids = new Set(candidates.map(({ id }) => id));
  const names = new Set(candidates.map(({ folderName }) => folderName));
  return skills.filter(
    ({ folder, id, name }) => !(tree.list(folder).has('SKILL.md') || ids.has(id) || names.has(name)),
  );
}
