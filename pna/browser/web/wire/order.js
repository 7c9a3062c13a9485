// Which boxes an instance's record on air wakes, and which it keeps.

/**
 * @typedef {object} Attributes what a box offers
 * @property {string} arch
 * @property {Map<string, number>} numbers
 */

/**
 * @typedef {object} Order
 * @property {string} instance in hex
 * @property {number} generation
 * @property {number} joinStrength
 * @property {bigint} joinTicket
 * @property {bigint} keepTicket
 * @property {number} lifetime in ms; 0 is unlimited
 * @property {boolean} upcoming it has no size yet, but its image is worth fetching
 * @property {(offered: Attributes) => boolean} require
 * @property {Map<string, number>} scale
 * @property {Map<string, string>} programs their digests, by platform
 * @property {string} data the digest of its common data; empty without any
 */

const maxLevel = 2 ** 24;

/**
 * A box's place in the draw for an instance. Both ids are in hex.
 * @param {string} instance
 * @param {string} box
 */
export function ticketOf(instance, box) {
  const both = BigInt(`0x${instance}`) ^ BigInt(`0x${box}`);
  return mix(mix(both >> 64n) ^ BigInt.asUintN(64, both)) >> 1n;
}

/**
 * The SplitMix64 finaliser.
 * @param {bigint} x
 */
function mix(x) {
  x = BigInt.asUintN(64, (x ^ (x >> 30n)) * 0xbf58476d1ce4e5b9n);
  x = BigInt.asUintN(64, (x ^ (x >> 27n)) * 0x94d049bb133111ebn);
  return x ^ (x >> 31n);
}

/**
 * @param {Order} order
 * @param {Attributes} offered
 */
export const suits = (order, offered) => order.programs.has("wasi") && order.require(offered);

/**
 * @param {Order} order
 * @param {string} box
 */
export const keeps = (order, box) => ticketOf(order.instance, box) < order.keepTicket;

/**
 * @param {Order} order
 * @param {string} box
 * @param {Attributes} offered
 */
export function wakes(order, box, offered) {
  let strength = 0;
  for (const [name, unit] of order.scale) {
    strength += Math.floor(Math.min(Math.max((offered.numbers.get(name) ?? 0) / unit, 0), maxLevel));
  }
  const drawn = strength === order.joinStrength ? ticketOf(order.instance, box) < order.joinTicket : strength < order.joinStrength;
  return drawn && keeps(order, box) && suits(order, offered);
}

/** @type {Record<string, (value: number, bound: number) => boolean>} */
const comparisons = {
  ">=": (value, bound) => value >= bound,
  "<=": (value, bound) => value <= bound,
  ">": (value, bound) => value > bound,
  "<": (value, bound) => value < bound,
  "=": (value, bound) => value === bound,
  "!=": (value, bound) => value !== bound,
};

/**
 * Reads an expression such as "mem>=512,arch=arm64". A later station may know
 * conditions that this box does not, and so cannot meet.
 * @param {string} expression
 * @returns {Order["require"]}
 */
export function parseRequirements(expression) {
  const terms = expression ? expression.split(",") : [];
  return (offered) =>
    terms.every((term) => {
      const [, name, operator, bound] = /^([a-z][a-z0-9_-]*)(>=|<=|!=|=|>|<)([a-z0-9_.+-]+)$/.exec(term) ?? [];
      if (name === "arch") return operator === (offered.arch === bound ? "=" : "!=");
      const value = offered.numbers.get(name);
      return value !== undefined && Number.isFinite(Number(bound)) && comparisons[operator](value, Number(bound));
    });
}
