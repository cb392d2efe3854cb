// Draws the positions that page.py wrote. It knows no rules: a move is the difference of two boards.
// Text from the data only ever goes into text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const { summary, helps, games } = JSON.parse(byId("data").textContent);

const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"; // AC, AD, AH, AS, 2C, ...
const RANKS = "A23456789TJQK";
const SUITS = "CDHS";
const SUIT_NAMES = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };
const CELL_LABELS = "abcdefgi";
const ENDS = {
  no_moves: "No legal move was left.",
  blocked_by_helps: "The helps allowed no move.",
  illegal: "An illegal action ended it.",
  step_limit: "It reached the step limit.",
};
const FILTERS = {
  "All games": () => true,
  Lost: (game) => !game.won,
  "Lost by a move": (game) => game.cause === "move",
  "Still winnable": (game) => game.cause === "still_winnable",
  Unwinnable: (game) => game.cause === "unwinnable",
  Undecided: (game) => game.cause === "unknown",
  Won: (game) => game.won,
};
// Lengths on the table, where the columns are 1 apart.
const CARD = { width: 0.88, height: 1.2 };
const [MARGIN, CELL_ROW, COLUMN_ROW, FAN, HOME_GAP, HOME_PITCH] = [0.2, 0.4, 2, 0.39, 0.2, 1.3];
const MOST_ARROWS = 3; // More would hide the cards, so the good moves then get only their numbers.

// What is shown: `frames` has the start, each move, and the end if moves are folded. `other` is a
// move that would have kept the win, while it is looked at.
let game, frames, at, other, listed, timer;

// ---- Words and small elements

const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => (100 * share).toFixed(1);
const nameOf = (game) => (game.deal ? `Deal ${game.deal}` : `Position ${game.number ?? 1}`);
const numberOf = (game) => String(game.deal || (game.number ?? 1));
const cardName = (card) => RANKS[card >> 2] + SUITS[card & 3];
const rankText = (name) => name[0].replace("T", "10");
const colourOf = (suit) => ("DH".includes(suit) ? "red" : "black");

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS(byId("arrows").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function suitSign(suit, place = "") {
  const attributes = { class: `suit ${place}`, role: "img", "aria-label": `of ${SUIT_NAMES[suit]}` };
  return shape("svg", attributes, shape("use", { href: `#suit-${suit}` }));
}

/** A move's words, with each card's suit drawn. */
function withSuits(words) {
  const unbroken = words.replace(/(column|cell) /g, "$1\u00a0");
  return unbroken.split(/\b([A2-9TJQK][CDHS])\b/).map((part, place) =>
    place % 2 ? element("span", `name ${colourOf(part[1])}`, rankText(part), suitSign(part[1])) : part,
  );
}

function listItem(className, onclick, ...children) {
  return element("li", "", Object.assign(element("button", className, ...children), { onclick }));
}

/** Marks one item of a list, and scrolls only that list to it. */
function markCurrent(list, place) {
  const old = list.querySelector("[aria-current]");
  const item = list.children[place];
  old?.removeAttribute("aria-current");
  if (!item) return;
  item.firstChild.setAttribute("aria-current", "true");
  if (list.contains(document.activeElement)) item.firstChild.focus({ preventScroll: true });
  const within = (scroll, start, size, room) => Math.min(start, Math.max(scroll, start + size - room));
  const spare = Math.min(2 * item.offsetHeight, (list.clientHeight - item.offsetHeight) / 2);
  list.scrollTop = within(list.scrollTop, item.offsetTop - spare, item.offsetHeight + 2 * spare, list.clientHeight);
  list.scrollLeft = within(list.scrollLeft, item.offsetLeft, item.offsetWidth, list.clientWidth);
}

function setVariables(target, values) {
  for (const [name, value] of Object.entries(values)) target.style.setProperty(`--${name}`, value);
}

// ---- The table

/** A board's columns, cells and foundations, each a list of piles of cards from 0 to 51. */
function pilesOf(board) {
  const cardsOf = (pile) => [...pile].map((letter) => LETTERS.indexOf(letter));
  return board.split("/").map((row) => row.split(",").slice(0, -1).map(cardsOf));
}

const [columnCount, cellCount] = pilesOf(games[0].start).map((piles) => piles.length);
const span = Math.max(columnCount, cellCount);
const across = span + HOME_GAP + CARD.width + 2 * MARGIN;
const columnRow = cellCount ? COLUMN_ROW : CELL_ROW;

function corner(row, pile, level = 0) {
  if (row === 0) return { x: MARGIN + (span - columnCount) / 2 + pile, y: columnRow + level * FAN };
  if (row === 1) return { x: MARGIN + (span - cellCount) / 2 + pile, y: CELL_ROW };
  return { x: MARGIN + span + HOME_GAP, y: CELL_ROW + pile * HOME_PITCH };
}

/** Where each card lies. */
function placesOf(board) {
  const places = [];
  pilesOf(board).forEach((piles, row) =>
    piles.forEach((pile, number) =>
      pile.forEach((card, level) => {
        const isCovered = level < pile.length - 1;
        places[card] = { ...corner(row, number, level), level, isCovered, isBuried: row === 2 && isCovered };
      }),
    ),
  );
  return places;
}

/** The cards that a move carries, the lowest first. */
function carried(before, after) {
  const moved = [...after.keys()].filter((card) => before[card].x !== after[card].x || before[card].y !== after[card].y);
  return moved.sort((one, another) => after[one].level - after[another].level);
}

const cards = [...LETTERS].map((_, card) => {
  const [name, suit] = [cardName(card), SUITS[card & 3]];
  const faces = [element("b", "", rankText(name)), suitSign(suit, "corner"), suitSign(suit, "middle")];
  const made = element("div", `card ${colourOf(suit)}`, ...faces);
  made.dataset.card = name;
  return made;
});

function layTable() {
  const slots = pilesOf(games[0].start).flatMap((piles, row) =>
    piles.map((_, pile) => {
      const label = row === 2 ? suitSign(SUITS[pile]) : element("span", "", row ? CELL_LABELS[pile] : pile + 1);
      const slot = element("div", "slot", label);
      setVariables(slot, corner(row, pile));
      return slot;
    }),
  );
  byId("table").append(...slots, ...cards);
  new ResizeObserver(fitTable).observe(byId("felt"));
}

/** Makes room for the game's tallest column, so that nothing shifts while it plays. */
function fitTable() {
  game.tallest ??= [...frames, ...game.others].reduce(
    (most, { board }) => Math.max(most, ...board.split("/")[0].split(",").map((pile) => pile.length)),
    0,
  );
  const lowest = Math.max(corner(0, 0, game.tallest - 1).y, corner(2, 3).y);
  const down = lowest + CARD.height + MARGIN;
  const felt = byId("felt");
  setVariables(felt, { across, down });
  setVariables(felt, { unit: `${Math.min(felt.clientWidth / across, felt.clientHeight / down, 110)}px` });
  byId("arrows").setAttribute("viewBox", `0 0 ${100 * across} ${100 * down}`);
}

function arrow(from, to, { kind, label, hasLine }, nudge) {
  const x = 100 * (from.x + CARD.width / 2 + nudge);
  const y = 100 * (from.y + (from.isCovered ? FAN / 2 : CARD.height * 0.66));
  const [toX, toY] = [100 * (to.x + CARD.width / 2), 100 * (to.y + CARD.height * 0.55)];
  const bend = `${(x + toX) / 2 + (toY - y) / 6} ${(y + toY) / 2 + Math.abs(toX - x) / 6}`;
  const path = shape("path", { d: `M${x} ${y} Q${bend} ${toX} ${toY}` });
  const badge = [shape("circle", { cx: x, cy: y, r: 15 }), shape("text", { x, y }, label)];
  return shape("g", { class: kind }, ...(hasLine ? [path] : []), ...badge);
}

function drawTable() {
  const frame = other ?? frames[at];
  const places = placesOf(frame.board);
  const marks = new Map();
  const labelled = new Set();
  const arrows = [];
  if (!other && at + 1 === game.losing_move) {
    const hasLine = keepingMoves().length < MOST_ARROWS;
    const choices = [
      ...keepingMoves().map((move, place) => ({ move, kind: "keeps", label: place + 1, hasLine })),
      { move: frames[at + 1], kind: "loses", label: "✕", hasLine: true },
    ];
    for (const choice of choices) {
      choice.after = placesOf(choice.move.board);
      choice.run = carried(places, choice.after);
    }
    for (const choice of choices) {
      const { kind, after, run } = choice;
      const alike = choices.filter((each) => each.run[0] === run[0]);
      const nudge = 0.3 * (alike.indexOf(choice) - (alike.length - 1) / 2);
      arrows.push(arrow(places[run[0]], after[run[0]], choice, nudge));
      for (const card of run) marks.set(card, kind);
      labelled.add(run[0]);
    }
  } else if (frame.words) {
    const kind = other ? "keeps" : at === game.losing_move ? "loses" : "moved";
    const before = frames[other ? at : at - 1];
    for (const card of carried(placesOf(before.board), places)) marks.set(card, kind);
  }
  cards.forEach((made, card) => {
    const { x, y, level, isBuried } = places[card];
    setVariables(made, { x, y });
    made.style.zIndex = level + (marks.has(card) ? 100 : 1);
    made.classList.toggle("buried", isBuried);
    made.classList.toggle("labelled", labelled.has(card));
    for (const kind of ["moved", "keeps", "loses"]) made.classList.toggle(kind, marks.get(card) === kind);
  });
  byId("arrows").replaceChildren(...arrows);
  const inWords = (piles) => piles.map((pile) => pile.map(cardName).join(" ") || "empty").join("; ");
  const [columns, cells] = pilesOf(frame.board).map(inWords);
  byId("table").setAttribute("aria-label", `Columns: ${columns}. Cells: ${cells}.`);
}

// ---- One game

const keepingMoves = () => game.others.filter((move) => move.verdict === "winnable");

function causeOf(game) {
  if (game.won) return `Won in ${plural(game.actions, "move")}`;
  if (game.cause === "move") return `Lost at move ${count(game.losing_move)}`;
  return { unwinnable: "Could not be won", still_winnable: "Could still be won", unknown: "Cause undecided" }[game.cause];
}

function outcomeOf(game) {
  const sentences = [`${causeOf(game)}.`];
  if (!game.won) sentences.push(`${plural(game.cards_home, "card")} home after ${plural(game.actions, "move")}.`);
  if (game.end in ENDS) sentences.push(ENDS[game.end]);
  if (game.illegal_actions) sentences.push(`${plural(game.illegal_actions, "illegal action")} changed nothing.`);
  if (game.cause === "unknown") sentences.push("Raise --max-states to decide it.");
  return sentences.join(" ");
}

function tagsOf(frame, number) {
  if (number === game.losing_move) return [element("span", "tag bad", "✕ lost the game")];
  return frame.automatic ? [element("span", "tag", "auto")] : [];
}

function captionOf() {
  const frame = frames[at];
  if (other) return [element("b", "good", "✓ Instead: "), ...withSuits(other.words), " keeps the win."];
  if (frame.folded) return [element("b", "", "The end, "), `after ${plural(frame.folded, "more move")}`];
  if (at + 1 === game.losing_move) {
    return [element("b", "bad", `✕ Move ${count(at + 1)} is about to lose the game: `), ...withSuits(frames[at + 1].words)];
  }
  if (!at) return [element("b", "", "The start")];
  const title = element("b", "", `${frame.automatic ? "Automatic move" : "Move"} ${count(at)} of ${count(game.actions)}: `);
  return [title, ...withSuits(frame.words), ...(frame.automatic ? [] : tagsOf(frame, at))];
}

function moveItem(frame, number) {
  let [kind, words] = ["", ["The start"]];
  if (frame.folded) {
    [kind, words] = ["folded", [`${plural(frame.folded, "more move")} folded. `, element("code", "", "--all-moves"), " shows them."]];
  } else if (number) {
    kind = number === game.losing_move ? "losing" : frame.automatic ? "automatic" : "";
    words = [...withSuits(frame.words), ...tagsOf(frame, number)];
  }
  const label = element("span", "number", frame.folded ? "…" : number || "");
  return listItem(kind, () => goTo(number), label, element("span", "", ...words));
}

function listOthers() {
  const keeping = keepingMoves();
  const undecided = game.others.filter((move) => !keeping.includes(move));
  const items = keeping.map((move, place) => {
    const tags = move.repeats ? [element("span", "tag", "repeats a position")] : [];
    const look = () => goTo(game.losing_move - 1, other === move ? undefined : move);
    return listItem("", look, element("span", "number", place + 1), element("span", "", ...withSuits(move.words), ...tags));
  });
  if (undecided.length) items.push(element("li", "note", `The solver left ${plural(undecided.length, "other move")} undecided.`));
  byId("choice-title").textContent = `✓ ${plural(keeping.length, "move")} would have kept the win`;
  byId("others").replaceChildren(...items);
}

function openGame(chosen) {
  game = chosen;
  const folded = game.actions - game.moves.length;
  frames = [{ board: game.start }, ...game.moves, ...(folded ? [{ board: game.last, folded }] : [])];
  const last = frames.length - 1;
  const lostAt = game.cause === "unwinnable" ? 0 : game.losing_move;
  byId("name").textContent = nameOf(game);
  byId("outcome").textContent = outcomeOf(game);
  byId("moves").replaceChildren(...frames.map(moveItem));
  byId("slider").max = last;
  byId("mark").hidden = !game.losing_move;
  byId("jump").setAttribute("aria-disabled", !game.losing_move);
  setVariables(byId("slider").parentNode, {
    loss: (lostAt ?? last) / (last || 1),
    track: game.cause === "unknown" ? "var(--line)" : "var(--good)",
  });
  listOthers();
  markCurrent(byId("games"), listed.indexOf(game));
  fitTable();
  goTo(0);
}

function show(number, instead) {
  const last = frames.length - 1;
  [at, other] = [Math.max(0, Math.min(last, number)), instead];
  drawTable();
  byId("caption").replaceChildren(element("span", "", ...captionOf()));
  byId("slider").value = at;
  byId("slider").setAttribute("aria-valuetext", byId("caption").textContent);
  byId("choice").hidden = !game.losing_move || ![at, at + 1].includes(game.losing_move);
  for (const id of ["first", "back"]) byId(id).setAttribute("aria-disabled", at === 0);
  for (const id of ["next", "last"]) byId(id).setAttribute("aria-disabled", at === last);
  markCurrent(byId("moves"), at);
  markCurrent(byId("others"), keepingMoves().indexOf(other));
}

function pause() {
  timer = clearTimeout(timer);
  byId("play").setAttribute("aria-pressed", false);
}

function goTo(number, instead) {
  pause();
  show(number, instead);
}

/** Plays on, and stops before the losing move. */
function play() {
  show(at === frames.length - 1 ? 0 : at + 1);
  if (at === frames.length - 1 || at + 1 === game.losing_move) return pause();
  byId("play").setAttribute("aria-pressed", true);
  timer = setTimeout(play, frames[at + 1].automatic ? 220 : 600);
}

// ---- The list of games, and the page

function listGames() {
  const digits = byId("search").value.replace(/\D/g, "");
  listed = games.filter((each) => FILTERS[byId("filter").value](each) && numberOf(each).includes(digits));
  const items = listed.map((each) => {
    const home = Object.assign(element("span", "home"), { title: `${plural(each.cards_home, "card")} home` });
    setVariables(home, { share: `${percent(each.cards_home / 52)}%` });
    const words = element("span", "", element("b", "", nameOf(each)), element("small", "", causeOf(each)));
    return listItem(each.won ? "won" : "lost", () => openGame(each), element("span", "sign", each.won ? "✓" : "✕"), words, home);
  });
  byId("games").replaceChildren(...items);
  byId("no-games").hidden = listed.length > 0;
  if (listed.length && !listed.includes(game)) openGame(listed[0]);
  markCurrent(byId("games"), listed.indexOf(game));
}

function describeRun() {
  const { keywords: rules, totals, agent = "solver" } = summary;
  document.title = `${agent} on ${summary.id}`;
  byId("agent").textContent = agent;
  const facts = [
    summary.id,
    `${plural(columnCount, "column")}, ${plural(cellCount, "cell")}`,
    rules.build === "suit" ? "built in suit" : "alternating colours",
    rules.empty_column === "kings" && "only kings to empty columns",
    !rules.supermoves && "no supermoves",
    rules.head_start && `head start ${rules.head_start}`,
    `helps: ${helps}`,
  ];
  byId("about").textContent = facts.filter(Boolean).join(" · ");
  document.body.classList.toggle("single", !totals);
  if (!totals) return;

  const wins = totals.wins ?? totals.winnable;
  const interval = totals.interval ? `, 95% interval ${totals.interval.map(percent).join(" to ")}` : "";
  byId("score").append(element("b", "", `${percent(wins / totals.deals)}% won`), `${count(wins)} of ${count(totals.deals)}${interval}`);
  const leftOut = totals.deals - games.length;
  const winsLeftOut = wins - games.filter(FILTERS.Won).length;
  byId("left-out").hidden = !leftOut;
  byId("left-out").append(
    `${plural(leftOut, "game")} left out: ${count(leftOut - winsLeftOut)} lost and ${count(winsLeftOut)} won. `,
    element("code", "", "--max-games"),
    " sets how many a folder's page holds.",
  );
}

function listen() {
  const neighbour = (step) => {
    const found = listed[listed.indexOf(game) + step];
    if (found) openGame(found);
  };
  const actions = {
    first: () => goTo(0),
    back: () => goTo(other ? at : at - 1),
    play: () => (timer ? pause() : play()),
    next: () => goTo(at + 1),
    last: () => goTo(frames.length),
    jump: () => game.losing_move && goTo(game.losing_move - 1),
  };
  const keys = {
    Home: actions.first,
    ArrowLeft: actions.back,
    ArrowRight: actions.next,
    End: actions.last,
    ArrowUp: () => neighbour(-1),
    ArrowDown: () => neighbour(1),
    l: actions.jump,
    p: actions.play,
  };
  for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
  byId("slider").oninput = (event) => goTo(Number(event.target.value));
  byId("filter").onchange = byId("search").oninput = listGames;
  document.onkeydown = (event) => {
    const action = keys[event.key] ?? keys[event.key.toLowerCase()];
    const isTyping = event.target === byId("search") || (event.target === byId("filter") && /Up|Down/.test(event.key));
    if (!action || isTyping || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  };
}

for (const [name, passes] of Object.entries(FILTERS)) {
  const passing = games.filter(passes).length;
  if (passing) byId("filter").add(new Option(`${name} (${count(passing)})`, name));
}
describeRun();
layTable();
listGames();
listen();
