// A red-button application, in the ES5 that every HbbTV set runs.
var matches = [];
var chosen = 0;
var keyset, goalTimer;

function byId(id) {
  return document.getElementById(id);
}

function add(parent, tag, text) {
  var element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function draw() {
  byId("matches").textContent = "";
  matches.forEach(function (match, i) {
    var row = add(byId("matches"), "div", "");
    row.className = i === chosen ? "chosen" : "";
    add(row, "span", match.home);
    add(row, "span", match.score);
    add(row, "span", match.away);
  });
  byId("venue").textContent = matches[chosen] ? matches[chosen].venue : "";
}

// A set tells nobody that a file has changed, so the application reads it again.
function readScores() {
  var request = new XMLHttpRequest();
  request.onreadystatechange = function () {
    if (request.readyState !== 4) return;
    setTimeout(readScores, 1000);
    if (request.status !== 200) return;
    matches = JSON.parse(request.responseText);
    draw();
  };
  request.open("GET", "scores.json");
  request.send();
}

function setOpen(open) {
  document.body.className = open ? "open" : "";
  keyset.setValue(open ? keyset.RED | keyset.NAVIGATION : keyset.RED);
}

function onKey(event) {
  if (event.keyCode === KeyEvent.VK_RED) setOpen(document.body.className !== "open");
  if (event.keyCode === KeyEvent.VK_BACK) setOpen(false);
  if (event.keyCode === KeyEvent.VK_UP) chosen = Math.max(chosen - 1, 0);
  if (event.keyCode === KeyEvent.VK_DOWN) chosen = Math.min(chosen + 1, matches.length - 1);
  draw();
}

function onGoal(event) {
  if (event.status !== "trigger") return;
  byId("goal").textContent = event.text;
  byId("goal").style.display = "block";
  clearTimeout(goalTimer);
  goalTimer = setTimeout(function () { byId("goal").style.display = "none"; }, 8000);
}

window.onload = function () {
  var application = byId("manager").getOwnerApplication(document);
  keyset = application.privateData.keyset;
  byId("video").bindToCurrentChannel();
  byId("video").addStreamEventListener("events", "goal", onGoal);
  document.addEventListener("keydown", onKey);
  setOpen(false);
  readScores();
  application.show();
};
