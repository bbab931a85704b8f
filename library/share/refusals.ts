// What the share tells a client that does not get its set. A source's own words can name paths and logins of the server,
// so they go to the log alone. The client puts the share's address after the first "the share" of a message.
import { type Digest, prefixed } from '../../cache/digest.ts';
import type { Pin } from '../../resolver/project/project.ts';
import { type ErrorCode, SkillmountError } from '../../support/error.ts';
import type { Upstream } from './upstream.ts';

const REASONS: Partial<Record<ErrorCode, string>> = {
  denied: "its source refused the share's credentials",
  unreachable: 'its source did not answer, or shows the share no such repository',
  'not-found': 'its source has no such repository or commit',
  limit: 'it is past a limit on size or time',
};

export function refusal<Status extends number>(status: Status, { code, message, hint }: SkillmountError) {
  return { status, error: { code, message, hint } };
}

export function outsideToken({ name }: Pin, address: string, prefixes: readonly string[]): SkillmountError {
  return new SkillmountError(
    'denied',
    `the token for the share covers only ${prefixes.join(', ')}, and ${name} comes from ${address}`,
    `ask for a token that covers it: skillmount token --name <name> --source ${address}`,
  );
}

export function otherSet(own: Digest, asked: Digest): SkillmountError {
  return new SkillmountError(
    'denied',
    `the token for the share is for another set, ${prefixed(own)}, and this lock gives ${prefixed(asked)}`,
    'get a token that outlives changes of the lock: skillmount token --name <name> --source <prefix>',
  );
}

export function notAllowed({ name }: Pin, address: string): SkillmountError {
  const hint = `take it out with skillmount remove ${name}, or have its source added to allow_sources on the share`;
  return new SkillmountError('denied', `the share does not allow ${address}, which ${name} comes from`, hint);
}

export function mismatch({ name, source }: Pin): SkillmountError {
  return new SkillmountError(
    'integrity',
    `the share fetched ${source}, and its skills do not match the lock's pins, ${name} among them`,
    `the lock was probably edited by hand: restore it, or run skillmount update ${name} and commit the lock`,
  );
}

export function lacks(
  pins: readonly Pin[],
  failures: ReadonlyMap<string, SkillmountError>,
  mayPull: (pin: Pin) => boolean,
  upstream: Upstream | undefined,
): SkillmountError {
  const names = pins.slice(0, 10).map(({ name }) => name);
  const failure = pins.map((pin) => mayPull(pin) && failures.get(pin.name)).find(Boolean);
  if (failure) {
    const reason = REASONS[failure.code] ?? 'it could not be fetched';
    return new SkillmountError('not-found', `the share lacks ${names.join(', ')}: ${reason}`, "see the share's log");
  }
  if (upstream) {
    // The share behind answered the replica's token, so its own words could tell of skills outside the client's.
    const [behind, hint] = upstream.isShare
      ? ['share', 'see the log of the share behind it, which needs --pull for these sources']
      : ['registry or folder', "put this project's set there with skillmount export"];
    const message = `the share lacks ${names.join(', ')}, and so does the ${behind} behind it`;
    return new SkillmountError('not-found', message, hint);
  }
  const hint =
    "on the share's machine, run skillmount fetch in this project, or start the share with --pull for its sources";
  return new SkillmountError('not-found', `the share lacks ${names.join(', ')}`, hint);
}
