// The one script that an HbbTV application includes. Every set must be able to parse it, so it
// is ES3. A set that cannot run the agent shows nothing, stores nothing and takes no key.
(function (/** @type {import("./terminal.js").Settings} */ settings) {
  var scripts = document.getElementsByTagName("script");
  var tag = /** @type {HTMLScriptElement} */ (document.currentScript || scripts[scripts.length - 1]);

  // It throws on an engine that lacks the agent's syntax.
  function importer() {
    return new Function("url", "class A { #a = 1n; #b() { this.#a ??= url?.length } }; return import(url)");
  }

  function isFit() {
    return !!(window.crypto && crypto.subtle && window.WebAssembly && window.Worker && window.WebSocket && window.DecompressionStream);
  }

  function endQuietly() {
    if (!tag.getAttribute("data-alone")) return; // the keys are the host application's
    try {
      var manager = /** @type {import("./terminal.js").Manager} */ (document.getElementsByTagName("object")[0]);
      manager.getOwnerApplication(document).privateData.keyset.setValue(0);
    } catch (notASet) {
      // There is nothing to give back.
    }
  }

  function start() {
    try {
      if (!isFit()) return endQuietly();
      importer()(settings.code).then(function (/** @type {typeof import("./main.js")} */ agent) {
        return agent.run(settings, tag);
      }).then(null, endQuietly);
    } catch (tooOld) {
      endQuietly();
    }
  }

  if (document.readyState === "complete") start();
  else window.addEventListener("load", start, false);
})(/** @type {never} */ (/* the station's settings */ null));
