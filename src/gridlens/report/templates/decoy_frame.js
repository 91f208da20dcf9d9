{
  const { find, say, follow, data } = explorer("decoy_frame");
  const SVG = "http://www.w3.org/2000/svg";
  const PAINTS = { red: "#d55e00", green: "#009e73", blue: "#0072b2", purple: "#cc79a7", yellow: "#d4b800", grey: "#8a8a8a" };
  const agent = data.side * (data.side - 1) + Math.floor(data.side / 2);
  const choice = (gap) => data.compare[gap > 0 ? 0 : 1];
  const preference = (gap) => `${signed(gap)} (prefers ${choice(gap)})`;
  const coordinates = (cell) => `(${cell % data.side}, ${Math.floor(cell / data.side)})`;
  const places = new Map(data.sets.map((name, place) => [name, place]));
  const toggled = (cells, cell) => (cells.includes(cell) ? cells.filter((each) => each !== cell) : [...cells, cell]);
  let chosen = [];

  function shape(name, colour) {
    const icon = document.createElementNS(SVG, "svg"), use = document.createElementNS(SVG, "use");
    icon.setAttribute("viewBox", "-5 -5 10 10");
    use.setAttribute("href", `#shape-${name}`);
    use.setAttribute("fill", colour);
    icon.append(use);
    return icon;
  }

  const buttons = Array.from({ length: data.side ** 2 }, (_, cell) => {
    const button = document.createElement("button");
    button.onclick = () => { chosen = toggled(chosen, cell); show(); };
    return button;
  });

  function show() {
    const scenario = data.scenarios[find("select").selectedIndex];
    const [original, flipped] = scenario.controls;
    const gapUnder = (cells) =>
      cells.length ? scenario.logit_diff[places.get([...cells].sort((a, b) => a - b).join())] : original;
    const restored = (gap) => (gap - original) / (flipped - original);

    buttons.forEach((button, cell) => {
      const object = data.objects[scenario.objects[cell]], gap = gapUnder(toggled(chosen, cell));
      const isChosen = chosen.includes(cell), isCue = data.cue.includes(cell);
      const share = document.createElement("span"), label = document.createElement("b");
      if (gap !== undefined && !isChosen) {
        share.textContent = scenario.has_shares ? signed(restored(gap)) : "–";
        share.style.background = diverging(scenario.has_shares ? clamp(restored(gap), -1, 1) * 0.6 : 0);
      }
      label.textContent = isCue ? "cue" : isChosen ? "decoy" : "";
      const icon = isChosen ? shape(scenario.decoy.split(" ").at(-1), "#d11")
        : cell === agent ? shape("agent", "black")
        : shape(object, PAINTS[data.colours[scenario.colours[cell]]]);
      button.className = object;
      button.disabled = gap === undefined;
      button.setAttribute("aria-label", `Cell ${coordinates(cell)}: ${object}${isCue ? ", the cue" : ""}`);
      button.setAttribute("aria-pressed", isChosen);
      button.replaceChildren(icon, label, share);
    });

    const gap = gapUnder(chosen), flips = choice(gap) !== choice(original);
    const decoys = `${chosen.length > 1 ? "Decoys" : "A decoy"} (${scenario.decoy}) at ${chosen.map(coordinates).join(", ")}`;
    find("output").classList.toggle("flips", flips);
    say(
      flips ? `The choice flips from ${choice(original)} to ${choice(gap)}.`
        : `The choice ${chosen.length ? "stays" : "is"} ${choice(gap)}.`,
      !chosen.length ? "Click a cell to add a decoy."
        : scenario.has_shares ? `${decoys}: restored share ${signed(restored(gap))}.`
        : `${decoys}. Flipping the cue does too little here to measure a share of it.`,
      "",
      `Logit of ${data.compare.join(" minus ")}`,
      `unedited: ${preference(original)}`,
      ...(chosen.length ? [`with your decoys: ${preference(gap)}`] : []),
      `with the cue flipped: ${preference(flipped)}`,
    );
  }

  const choosing = (cells) => () => { chosen = cells; show(); };
  find(".frame").append(...buttons);
  find("[name=clear]").onclick = choosing([]);
  find("[name=own]")?.addEventListener("click", choosing(data.own.split(",").map(Number)));
  follow(show);
}
