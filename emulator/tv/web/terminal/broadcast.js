// The video/broadcast object. While it presents, the picture is its element's background.
import { channelList, createChannelObject, currentChannel, currentService, isIndependent, programmes } from "./channels.js";
import { subscribe, unsubscribe, unsubscribeAll } from "./events.js";
import { call, hear, tell, terminal } from "./link.js";
import { defineObject, raise, setStyles, watched } from "./objects.js";

/** @import { Listener } from "./events.js" */

const [UNREALIZED, CONNECTING, PRESENTING, STOPPED] = [0, 1, 2, 3];
const UNKNOWN_CHANNEL = 5;

setStyles.insertRule(`object[data-tv-picture="full"] { position: fixed !important; inset: 0 !important; width: 100% !important; height: 100% !important; }`);
const pictureRule = /** @type {CSSStyleRule} */ (setStyles.cssRules[setStyles.insertRule("object[data-tv-picture] {}")]);
hear((message) => message.type === "broadcast" && pictureRule.style.setProperty("background", `#000 url("${message.picture}") center / contain no-repeat`, "important"));

function requireBroadcast() {
  if (isIndependent()) throw new DOMException("The application is broadcast-independent.", "SecurityError");
}

defineObject("video/broadcast", "video/broadcast", (element) => {
  let playState = UNREALIZED;
  let fullScreen = false;
  let program = terminal.program;
  let guide = "";

  function draw() {
    if (playState === PRESENTING) element.setAttribute("data-tv-picture", fullScreen ? "full" : "scaled");
    else element.removeAttribute("data-tv-picture");
    tell({ type: "scaled", value: playState !== UNREALIZED });
  }

  /** @param {number} state */
  function enter(state) {
    if (state === playState) return;
    playState = state;
    if (state === UNREALIZED) unsubscribeAll(element);
    draw();
    setTimeout(() => raise(element, "PlayStateChange", { state, error: undefined }));
  }

  /** @param {{sid: number} | null} channel */
  function setChannel(channel) {
    const answer = call("channel", { program: String(channel?.sid ?? 0) });
    if (answer === null) return void setTimeout(() => raise(element, "ChannelChangeError", { channel, errorState: UNKNOWN_CHANNEL }));
    Object.assign(terminal, JSON.parse(answer));
    if (!channel) return enter(UNREALIZED);
    changeChannel();
  }

  function changeChannel() {
    if (program !== terminal.program) unsubscribeAll(element);
    program = terminal.program;
    enter(CONNECTING);
    enter(PRESENTING);
    setTimeout(() => raise(element, "ChannelChangeSucceeded", { channel: currentChannel() }));
  }

  /** @param {number} by */
  function step(by) {
    requireBroadcast();
    const channels = channelList();
    const at = channels.findIndex((channel) => channel.sid === terminal.program);
    setChannel(channels.at((at + by) % channels.length) ?? null);
  }

  hear((message) => {
    if (message.type !== "broadcast") return;
    const before = guide;
    guide = JSON.stringify([currentService()?.now, currentService()?.next]);
    if (playState === UNREALIZED) return;
    if (program !== terminal.program) changeChannel();
    if (guide !== before) raise(element, "ProgrammesChanged");
  });

  return {
    onPlayStateChange: null, onChannelChangeSucceeded: null, onChannelChangeError: null, onFullScreenChange: null, onProgrammesChanged: null,
    get playState() { return playState; },
    get fullScreen() { return fullScreen; },
    get currentChannel() { return currentChannel(); },
    get programmes() {
      requireBroadcast();
      return programmes();
    },
    bindToCurrentChannel() {
      requireBroadcast();
      program = terminal.program;
      enter(PRESENTING);
      return currentChannel();
    },
    setChannel,
    nextChannel: () => step(1),
    prevChannel: () => step(-1),
    createChannelObject,
    getChannelConfig: () => watched("ChannelConfig", { channelList: channelList() }),
    stop() { if (playState !== UNREALIZED) enter(STOPPED); },
    release: () => enter(UNREALIZED),
    /** @param {boolean} full */
    setFullScreen(full) {
      if (fullScreen === Boolean(full)) return;
      fullScreen = Boolean(full);
      draw();
      setTimeout(() => raise(element, "FullScreenChange"));
    },
    /** @param {string} target @param {string} name @param {Listener} listener */
    addStreamEventListener(target, name, listener) {
      if (playState !== UNREALIZED) subscribe({ owner: element, target, name, listener });
      else tell({ type: "error", text: `addStreamEventListener does nothing for "${name}": call bindToCurrentChannel first.` });
    },
    /** @param {string} target @param {string} name @param {Listener} listener */
    removeStreamEventListener(target, name, listener) { unsubscribe({ owner: element, target, name, listener }); },
  };
});
