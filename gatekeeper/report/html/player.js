// One slider plays each board's film. The server writes what is said under the boards.
const ROUNDS_A_SECOND = 15;
const NOTES_MS = 120;
// Safari refuses a page that changes its address more often.
const ADDRESS_MS = 350;
const REACH_IN_PIXELS = 24;

/** Runs the work at once, and then once more if it was asked for again meanwhile. */
function paced(work, pause) {
  let busy = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (busy) return;
    busy = true;
    while (wanted) {
      wanted = false;
      await work();
      await new Promise((resume) => setTimeout(resume, pause));
    }
    busy = false;
  };
}

class Board {
  constructor(svg, film) {
    this.svg = svg;
    this.film = film;
    this.width = svg.viewBox.baseVal.width;
  }

  tile(cell) {
    return [cell % this.width, Math.floor(cell / this.width)];
  }

  /** Each living unit with its tiles, tail first. */
  *bodies(round) {
    const { starts, units, ends, lengths, trail } = this.film;
    for (let row = starts[round]; row < starts[round + 1]; row++) {
      const cells = trail.slice(ends[row] - lengths[row], ends[row]);
      yield [units[row], cells.map((cell) => this.tile(cell))];
    }
  }

  draw(asked, marked) {
    const { starts, teams, leaders, food, deaths } = this.film;
    this.round = Math.min(asked, starts.length - 2);
    const shapes = {};
    const add = (name, shape) => (shapes[name] = (shapes[name] ?? "") + shape);
    for (const [unit, body] of this.bodies(this.round)) {
      // A body that wraps or takes a portal is drawn in pieces.
      const line = body.map(([x, y], place) => {
        const [lastX, lastY] = body[place - 1] ?? [];
        return Math.abs(x - lastX) + Math.abs(y - lastY) === 1 ? `L${x} ${y}` : `M${x} ${y}h0`;
      });
      const head = `M${body.at(-1)}h0`;
      add(`body${teams[unit]}`, line.join(""));
      add(`head${teams[unit]}`, head);
      if (leaders.includes(unit)) add("leader", head);
      if (unit === marked) {
        add("marked", line.join(""));
        add("ring", `M${body.at(-1)}m-1.4 0a1.4 1.4 0 0 0 2.8 0a1.4 1.4 0 0 0-2.8 0`);
      }
    }
    for (const [cell, since, until] of food) {
      if (since <= this.round && this.round < until) add("food", `M${this.tile(cell)}h0`);
    }
    for (const [round, cell] of deaths) {
      if (round === this.round) add("death", `M${this.tile(cell)}m-.5-.5l1 1m0-1l-1 1`);
    }
    for (const path of this.svg.querySelectorAll("[data-shape]")) {
      path.setAttribute("d", shapes[path.dataset.shape] ?? "");
    }
  }

  /** The unit that is nearest to a click, if one is within a finger's reach. */
  unitAt({ clientX, clientY }) {
    const toScreen = this.svg.getScreenCTM();
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(toScreen.inverse());
    let [nearest, least] = ["", Math.max(0.75, REACH_IN_PIXELS / toScreen.a)];
    for (const [unit, body] of this.bodies(this.round)) {
      const distance = Math.min(...body.map(([across, down]) => Math.hypot(across - x, down - y)));
      if (distance < least) [nearest, least] = [unit, distance];
    }
    return nearest;
  }
}

async function startPlayer(player) {
  const { round: slider, unit: chooser, shown, play } = player.querySelector("form").elements;
  const boards = await Promise.all(
    [...player.querySelectorAll("[data-film]")].map(async (svg) => {
      const answer = await fetch(svg.dataset.film);
      if (!answer.ok) throw new Error(answer.statusText);
      return new Board(svg, await answer.json());
    }),
  );
  const marked = () => (chooser.value && chooser.validity.valid ? chooser.valueAsNumber : null);
  const here = (address) => {
    const url = new URL(address, location.href);
    url.searchParams.set("round", slider.value);
    if (marked() === null) url.searchParams.delete("unit");
    else url.searchParams.set("unit", marked());
    return url;
  };
  const keepAddress = paced(() => history.replaceState(null, "", here(location.href)), ADDRESS_MS);
  const notes = [...player.querySelectorAll("[data-moment]")].map((place) =>
    paced(() => fill(here(place.dataset.moment), place, "innerHTML"), NOTES_MS),
  );

  function show(round = slider.value) {
    slider.value = round;
    shown.value = slider.value;
    for (const board of boards) board.draw(slider.valueAsNumber, marked());
    for (const update of [keepAddress, ...notes]) update();
  }

  let timer = null;
  function run(on = !timer) {
    clearInterval(timer);
    if (on && slider.value === slider.max) show(0);
    const next = () => (slider.value === slider.max ? run(false) : show(slider.valueAsNumber + 1));
    timer = on ? setInterval(next, 1000 / ROUNDS_A_SECOND) : null;
    play.textContent = on ? "Pause" : "Play";
  }

  function step(rounds) {
    run(false);
    show(slider.valueAsNumber + rounds);
  }

  play.onclick = () => run();
  slider.oninput = () => step(0);
  chooser.oninput = () => show();
  slider.form.onsubmit = (event) => event.preventDefault();
  for (const button of player.querySelectorAll("[data-step]")) {
    button.onclick = () => step(Number(button.dataset.step));
  }
  for (const button of player.querySelectorAll("[data-round]")) {
    button.onclick = () => {
      chooser.value = button.dataset.unit;
      step(button.dataset.round - slider.value);
      player.scrollIntoView();
    };
  }
  for (const board of boards) {
    board.svg.onclick = (event) => {
      chooser.value = board.unitAt(event);
      show();
    };
  }
  document.onkeydown = (event) => {
    if (event.target === chooser || event.altKey || event.ctrlKey || event.metaKey) return;
    const stride = event.shiftKey ? 10 : 1;
    const rounds = { ArrowLeft: -stride, ArrowRight: stride, Home: -slider.max, End: +slider.max };
    if (event.key in rounds) step(rounds[event.key]);
    else if (event.key === " " && !event.target.closest("button, summary")) run();
    else return;
    event.preventDefault();
  };
  show();
}

for (const player of document.querySelectorAll(".player")) {
  startPlayer(player)
    .catch(() => player.querySelector("form").replaceWith(NOT_LOADED))
    .then(fillParts);
}
