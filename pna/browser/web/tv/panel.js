// The panel in which the agent speaks to the viewer. It lies in the safe area of a 1280×720 screen.

/** @typedef {{title: string, text: string, figure: string, choices: [key: string, meaning: string][]}} Content */

const xhtml = "http://www.w3.org/1999/xhtml";
/** @type {Record<string, string>} a colour key is drawn, and needs no word */
const colours = { red: "#e5484d", green: "#30a46c", yellow: "#f5c518", blue: "#3e7bfa" };

/**
 * Styles are inline and start afresh, so that a host application's neither apply nor change.
 * @param {string} style
 * @param {(Node | string)[]} children
 */
function block(style, ...children) {
  const element = document.createElementNS(xhtml, "div");
  element.style.cssText = `all: initial; display: block; font: inherit; color: inherit; ${style}`;
  element.append(...children);
  return element;
}

/** @param {[string, string]} choice */
function choiceOf([key, meaning]) {
  const style = `display: inline-block; min-width: 20px; margin: 0 10px; padding: 2px 14px; border-radius: 8px; font-weight: bold;
    background: ${colours[key] ?? "#e8ecf4"}; color: #131a2a`;
  return block("display: inline-block; margin: 18px 20px 0 -10px", block(style, key in colours ? "\u00a0" : key), meaning);
}

/**
 * Replaces the panel, or without content removes it.
 * @param {Content} [content]
 */
export function draw(content) {
  document.getElementById("oddci-panel")?.remove();
  if (!content) return;
  const panel = block(
    `position: fixed; z-index: 2147483647; left: 128px; bottom: 48px; width: 960px; padding: 24px 32px; border-radius: 12px;
     background: #131a2af2; color: #e8ecf4; font: 24px/1.35 Tiresias, sans-serif`,
    block("font-size: 30px; font-weight: bold; margin-bottom: 8px", content.title),
    block("white-space: pre-line", content.text),
    block("color: #8fc1ff", content.figure),
    ...content.choices.map(choiceOf),
  );
  panel.id = "oddci-panel";
  panel.dir = "auto";
  document.body.append(panel);
}
