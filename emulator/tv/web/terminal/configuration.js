// What the set says of itself.
import { terminal } from "./link.js";
import { defineObject, watched } from "./objects.js";

defineObject("application/oipfConfiguration", "Configuration", () => ({
  configuration: watched("Configuration.configuration", {
    preferredAudioLanguage: "eng", preferredSubtitleLanguage: "eng", preferredUILanguage: "eng", countryId: "GBR",
    subtitlesEnabled: false, audioDescriptionEnabled: false,
    deviceId: "#1", // the viewer has not been asked for an identifier
  }),
}));

// It names no media profile, since the set decodes nothing.
const CAPABILITIES = `<profilelist><ui_profile name="OITF_HD_UIPROF+DVB_T"><ext><extendedAVControl>false</extendedAVControl></ext></ui_profile></profilelist>`;

defineObject("application/oipfCapabilities", "Capabilities", () => ({
  xmlCapabilities: new DOMParser().parseFromString(CAPABILITIES, "text/xml"),
  extraSDVideoDecodes: 0,
  extraHDVideoDecodes: 0,
  hasCapability: (/** @type {string} */ name) => ["OITF_HD_UIPROF", "+DVB_T"].includes(name),
}));

Object.defineProperty(navigator, "userAgent", { value: terminal.userAgent });

// HbbTV has no WebRTC.
for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"]) Reflect.deleteProperty(window, name);

// Browsers count localhost as secure. No set promises that of a carousel.
if (terminal.carousel) {
  Object.defineProperty(window, "isSecureContext", { value: false });
  for (const name of ["subtle", "randomUUID"]) Reflect.deleteProperty(Crypto.prototype, name);
}
