// `allow_sources`: a pin must name an allowed source, and that source must really have given the pin's digest.
import type { Context } from '../../support/context.ts';
import { SkillmountError } from '../../support/error.ts';
import { isUnder, parsePrefix } from '../../support/prefix.ts';
import type { Pin } from '../project/project.ts';
import { isOwnFolder } from '../source/local-path.ts';
import { addressesOf, createSightingsReader } from './sightings.ts';

/** The first address of a pin that is not under these prefixes. A project's own folder is allowed: it is reviewed with it. */
export function addressOutside(pin: Pin, prefixes: readonly string[]): string | undefined {
  const addresses = addressesOf(pin);
  if (addresses.length === 0) return isOwnFolder(pin) ? undefined : pin.source;
  return addresses.find((address) => !isUnder(address, prefixes));
}

export function refuseDisallowed({ settings, settingsFile }: Context, pins: readonly Pin[]): void {
  const allowed = settings.allow_sources?.map(parsePrefix);
  for (const pin of pins) {
    const outside = allowed && addressOutside(pin, allowed);
    if (!outside) continue;
    throw new SkillmountError(
      'denied',
      `${pin.name} comes from ${outside}, which allow_sources does not list`,
      `take it out with skillmount remove ${pin.name}, or allow its source in ${settingsFile}`,
    );
  }
}

/** The pins whose source has not been seen to give their digest. */
export function unconfirmedAmong<T extends Pin>(context: Context, pins: readonly T[]): T[] {
  const { confirms } = createSightingsReader(context)();
  return pins.filter((pin) => !confirms(pin));
}
