// The application manager, the application and its key set.
import { currentChannel } from "./channels.js";
import { call, hear, publicLocation, tell } from "./link.js";
import { defineObject, raise, watched } from "./objects.js";

const KEY_GROUPS = { RED: 0x1, GREEN: 0x2, YELLOW: 0x4, BLUE: 0x8, NAVIGATION: 0x10, VCR: 0x20, SCROLL: 0x40, INFO: 0x80, NUMERIC: 0x100, ALPHA: 0x200, OTHER: 0x400 };
const KEYS_OF_THE_REMOTE = 0x53f;

// The key set outlasts a document, as the application does.
const keysetRecord = `tv-keyset-${window.name}`;
let keysetValue = Number(sessionStorage.getItem(keysetRecord));

const keyset = watched("Keyset", {
  ...KEY_GROUPS,
  maximumValue: KEYS_OF_THE_REMOTE,
  get value() { return keysetValue; },
  /** @param {number} value @param {number[]} [otherKeys] */
  setValue(value, otherKeys) {
    keysetValue = value & KEYS_OF_THE_REMOTE;
    sessionStorage.setItem(keysetRecord, String(keysetValue));
    tell({ type: "keyset", value: keysetValue, otherKeys: Array.from(otherKeys ?? [], Number) });
    return keysetValue;
  },
});

const application = watched("Application", {
  privateData: watched("ApplicationPrivateData", {
    keyset,
    get currentChannel() { return currentChannel(); },
    getFreeMem: () => -1, // unknown
  }),
  show: () => tell({ type: "visible", value: true }),
  hide: () => tell({ type: "visible", value: false }),
  /** @param {string} address */
  createApplication(address) {
    const url = /^dvb:/i.test(address) ? address : new URL(address, publicLocation()).href;
    return call("create", { url }) === null ? null : {};
  },
  destroyApplication() { call("destroy"); },
});

defineObject("application/oipfApplicationManager", "ApplicationManager", (element) => {
  hear((message) => message.type === "low-memory" && raise(element, "LowMemory"));
  return { getOwnerApplication: () => application, onLowMemory: null, onApplicationLoadError: null };
});
