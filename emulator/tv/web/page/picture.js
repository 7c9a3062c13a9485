// The placeholder for the video: the service's name, with now and next.

/** @import { Service, Programme } from "../types.js" */

const BARS = ["#c9ced8", "#f5c243", "#4cc6d0", "#36b877", "#b07cf0", "#f0565b", "#5b8cff"];

/** @param {string} text @param {number} most characters */
function escaped(text, most) {
  const letters = [...text.toWellFormed().replace(/[\0-\x1f\ufffe\uffff]/g, " ")];
  const shown = letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : letters.join("");
  return shown.replace(/[<>&]/g, (letter) => `&#${letter.charCodeAt(0)};`);
}

/** @param {Service} service */
export const serviceName = (service) => service.name || `Program ${service.number}`;

/** @param {string} label @param {Programme | null | undefined} programme @param {number} y */
function guideLine(label, programme, y) {
  if (!programme) return "";
  const start = programme.start ? new Date(programme.start).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }) : "";
  return `<text x="110" y="${y}" font-size="28" fill="#8fa3cc">${label} ${start}</text><text x="290" y="${y}" font-size="28">${escaped(programme.title, 56)}</text>`;
}

/** @param {Service | undefined} service @returns {string} a data URL */
export function picture(service) {
  const bars = BARS.map((colour, i) => `<rect x="${110 + i * 46}" y="170" width="46" height="10" fill="${colour}"/>`).join("");
  const waves = [120, 230, 340, 450].map((r) => `<circle cx="1130" cy="150" r="${r}" fill="#fff" opacity=".035"/>`).join("");
  return `data:image/svg+xml,${encodeURIComponent(
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1280 720" font-family="system-ui, sans-serif" fill="#fff">
      <rect width="1280" height="720" fill="#14234b"/>${waves}${bars}
      <text x="106" y="275" font-size="76" font-weight="700">${escaped(service ? serviceName(service) : "No service", 24)}</text>
      <text x="110" y="325" font-size="28" fill="#8fa3cc">${escaped(service?.provider ?? "", 60)}</text>
      ${guideLine("Now", service?.now, 405)}${guideLine("Next", service?.next, 452)}
    </svg>`)}`;
}
