import { SkillmountError } from './error.ts';

const KiB = 1024;
const MiB = 1024 * KiB;
const SMALLER_SOURCE =
  'check the address; if it is right, take fewer skills at once, or keep them in a smaller repository';

export const LIMITS = {
  setSkills: { max: 10_000, label: '10,000 skills a set' },
  skillFiles: { max: 20_000, label: '20,000 files a skill' },
  skillBytes: { max: 512 * MiB, label: '512 MiB a skill' },
  selectionBytes: { max: 4096 * MiB, label: '4 GiB of skills from one source' },
  fileBytes: { max: 100 * MiB, label: '100 MiB a file' },
  pathSegments: { max: 32, label: '32 path segments' },
  projectFileBytes: { max: 16 * MiB, label: '16 MiB a manifest or lock' },
  projectFileTokens: { max: 400_000, label: '400,000 YAML tokens a manifest or lock' },
  projectFileAliases: { max: 200, label: '200 YAML aliases a manifest or lock' },
  frontmatterTokens: { max: 80_000, label: '80,000 YAML tokens of frontmatter' },
  yamlDepth: { max: 100, label: '100 levels of nesting in YAML' },
  frontmatterBytes: { max: MiB, label: '1 MiB of frontmatter' },
  requestBodyBytes: { max: 16 * KiB, label: '16 KiB a request body' },
  indexBytes: { max: 32 * MiB, label: '32 MiB an index' },
  sourceEntries: { max: 500_000, label: '500,000 files and folders a source' },
  sourcePathBytes: { max: 64 * MiB, label: '64 MiB of paths a source' },
  gitBytes: { max: 1024 * MiB, label: '1 GiB a download through git', hint: SMALLER_SOURCE },
  gitMessageBytes: { max: 256 * MiB, label: '256 MiB of refs and messages through git', hint: SMALLER_SOURCE },
  builtinBytes: { max: 512 * MiB, label: '512 MiB a download without git', hint: 'check the address, or install git' },
  downloadBytes: { max: 512 * MiB, label: '512 MiB a download', hint: 'check the address' },
  unpackedBytes: { max: 1024 * MiB, label: '1 GiB unpacked from one archive or site', hint: 'check the address' },
  archivePathBytes: { max: 4 * KiB, label: '4 KiB a path in an archive' },
  listingBytes: {
    max: 128 * MiB,
    label: "128 MiB a site's index or a package's list of versions",
    hint: 'check the address',
  },
  searchBytes: { max: MiB, label: '1 MiB a search reply', hint: 'check SKILLS_API_URL' },
} as const;

export type Limit = keyof typeof LIMITS;

/** Refuses `amount` if it is past the limit, naming both the limit and `subject`. */
export function checkLimit(limit: Limit, amount: number, subject: string): void {
  if (!(amount > LIMITS[limit].max)) return;
  const { label, hint } = { hint: 'make it smaller, or leave it out', ...LIMITS[limit] };
  throw new SkillmountError('limit', `${subject} is past the limit of ${label}`, hint);
}

/** Passes `content` on, and calls `check` with its size so far before each piece. */
export async function* measured<T extends Uint8Array>(
  content: Iterable<T> | AsyncIterable<T>,
  check: (size: number) => void,
): AsyncGenerator<T> {
  let size = 0;
  for await (const chunk of content) {
    size += chunk.length;
    check(size);
    yield chunk;
  }
}
