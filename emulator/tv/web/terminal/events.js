// Stream events. The set describes a StreamEvent object in the XML that a broadband application would bring.
import { currentService } from "./channels.js";
import { guarded, hear } from "./link.js";
import { carouselAddress, native, ownAddress } from "./requests.js";

/**
 * @typedef {(event: Event) => void} Listener
 * @typedef {{owner: object, target: string, name: string, listener: Listener, tag?: number, id?: number}} Subscription
 */

/** @type {Set<Subscription>} */
const subscriptions = new Set();

/** @param {Subscription} subscription @param {"trigger" | "error"} status @param {string} data in hexadecimal */
function notify({ name, listener }, status, data = "") {
  const bytes = Uint8Array.from(data.match(/../g) ?? [], (pair) => parseInt(pair, 16));
  const text = new TextDecoder().decode(bytes).replaceAll("\uFFFD", ""); // HbbTV skips what is not UTF-8
  guarded(() => listener(Object.assign(new Event("StreamEvent"), { name, data, text, status })));
}

/** @param {Subscription} subscription @returns {Promise<boolean>} whether the service has that event */
async function resolveEvent(subscription) {
  const inCarousel = carouselAddress(subscription.target);
  const response = await native.fetch(inCarousel || ownAddress(subscription.target), inCarousel ? { headers: { "Describe-Events": "1" } } : {});
  const description = new DOMParser().parseFromString(await response.text(), "text/xml");
  /** @param {Element | null} element @param {string} name */
  const attribute = (element, name) => [...(element?.attributes ?? [])].find((a) => a.localName === name)?.value;
  const event = [...description.getElementsByTagNameNS("*", "stream_event")].find((e) => attribute(e, "stream_event_name") === subscription.name);
  if (!event) return false;
  subscription.id = Number(attribute(event, "stream_event_id"));
  subscription.tag = Number(attribute(event.parentElement, "component_tag"));
  return currentService()?.tags?.includes(subscription.tag) ?? false;
}

/** @param {Subscription} wanted */
const sameSubscription = (wanted) => [...subscriptions].find((s) => s.target === wanted.target && s.name === wanted.name && s.listener === wanted.listener);

/** @param {Subscription} subscription */
export async function subscribe(subscription) {
  if (sameSubscription(subscription)) return;
  subscriptions.add(subscription);
  const found = await resolveEvent(subscription).catch(() => false);
  if (!found && subscriptions.delete(subscription)) notify(subscription, "error");
}

/** @param {Subscription} subscription */
export const unsubscribe = (subscription) => subscriptions.delete(sameSubscription(subscription) ?? subscription);

/** @param {object} owner */
export function unsubscribeAll(owner) {
  for (const subscription of subscriptions) if (subscription.owner === owner) subscriptions.delete(subscription);
}

hear((message) => {
  if (message.type !== "event") return;
  const { tag, id, data } = message.event;
  for (const subscription of [...subscriptions]) if (subscription.tag === tag && subscription.id === id) notify(subscription, "trigger", data);
});
