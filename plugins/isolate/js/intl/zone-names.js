// What en-US calls a time zone.

import { system } from "turnbox:native";

/**
 * The abbreviations that it uses, each with its offset in hours, since other countries have the same ones.
 *
 * @type {Record<string, [number, string] | undefined>}
 */
const KNOWN = {
  UTC: [0, "Coordinated Universal"],
  GMT: [0, "Greenwich Mean"],
  AST: [-4, "Atlantic Standard"],
  ADT: [-3, "Atlantic Daylight"],
  EST: [-5, "Eastern Standard"],
  EDT: [-4, "Eastern Daylight"],
  CST: [-6, "Central Standard"],
  CDT: [-5, "Central Daylight"],
  MST: [-7, "Mountain Standard"],
  MDT: [-6, "Mountain Daylight"],
  PST: [-8, "Pacific Standard"],
  PDT: [-7, "Pacific Daylight"],
  AKST: [-9, "Alaska Standard"],
  AKDT: [-8, "Alaska Daylight"],
  HST: [-10, "Hawaii-Aleutian Standard"],
};

/**
 * @param {string | undefined} zone
 * @param {number} time
 * @param {boolean} isLong
 */
export function zoneName(zone, time, isLong) {
  const offset = system.call("zoneOffset", zone, time);
  const abbreviation = system.call("zoneNames", zone, time)?.[1] ?? "";
  const [hours, name] = KNOWN[abbreviation] ?? [];
  if (hours === offset / 3_600_000) return isLong ? `${name} Time` : abbreviation;
  const clock = new Date(Math.abs(offset)).toISOString().slice(11, 16);
  return `GMT${offset < 0 ? "-" : "+"}${isLong ? clock : clock.replace(/^0|:00$/g, "")}`;
}
