// The channels and programmes of the multiplex.
import { terminal } from "./link.js";
import { collection, watched } from "./objects.js";

/** @import { Service, Programme } from "../types.js" */

const CHANNEL_CONSTANTS = { TYPE_TV: 0, TYPE_RADIO: 1, TYPE_OTHER: 2, ID_DVB_C: 10, ID_DVB_S: 11, ID_DVB_T: 12, ID_DVB_SI_DIRECT: 13 };

/** @param {Service} service */
function channelOf({ number, onid, tsid, name }) {
  const idType = CHANNEL_CONSTANTS.ID_DVB_T;
  return watched("Channel", { ...CHANNEL_CONSTANTS, channelType: 0, idType, ccid: `ccid:${number}`, onid, nid: onid, tsid, sid: number, name, majorChannel: number });
}

export const currentService = () => terminal.services?.find((service) => service.number === terminal.program);

export const isIndependent = () => terminal.running?.independent ?? false;

export function currentChannel() {
  const service = currentService();
  return service && !isIndependent() ? channelOf(service) : null;
}

export function channelList() {
  const channels = (terminal.services ?? []).map(channelOf);
  return Object.assign(collection(channels), {
    getChannel: (/** @type {string} */ ccid) => channels.find((channel) => channel.ccid === ccid) ?? null,
    /** @param {number} onid @param {number} tsid @param {number} sid */
    getChannelByTriplet: (onid, tsid, sid) => channels.find((c) => c.onid === onid && c.tsid === tsid && c.sid === sid) ?? null,
  });
}

/**
 * Takes a delivery system descriptor and a service id, or a triplet. There is one multiplex, so any descriptor means that.
 * @param {number} idType @param {number[]} ids
 */
export function createChannelObject(idType, ...ids) {
  const sid = idType === CHANNEL_CONSTANTS.ID_DVB_SI_DIRECT ? ids[1] : ids[2];
  return channelList().find((channel) => channel.sid === sid) ?? watched("Channel", { ...CHANNEL_CONSTANTS, idType, sid });
}

/** @param {Programme} programme */
function programmeOf({ id, title, start, seconds }) {
  const service = currentService();
  const triplet = [service?.onid, service?.tsid, service?.number].map((part) => part?.toString(16)).join(".");
  return watched("Programme", {
    name: title, startTime: Date.parse(start ?? "") / 1000, duration: seconds, channelID: `ccid:${terminal.program}`,
    programmeID: `dvb://${triplet};${id.toString(16)}`, programmeIDType: 1, parentalRatings: collection([]),
  });
}

export const programmes = () => collection([currentService()?.now, currentService()?.next].flatMap((p) => (p ? [programmeOf(p)] : [])));
