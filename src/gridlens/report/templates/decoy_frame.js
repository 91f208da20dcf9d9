{
  const { find, say, follow, data } = explorer("decoy_frame");
  const agent = data.side * (data.side - 1) + Math.floor(data.side / 2);
  const choice = (gap) => data.compare[gap > 0 ? 0 : 1];
  const preference = (gap) => `${signed(gap)} (prefers ${choice(gap)})`;
  const coordinates = (cell) => `(${cell % data.side}, ${Math.floor(cell / data.side)})`;
  const places = new Map(data.sets.map((name, place) => [name, place]));
  const toggled = (cells, cell) => (cells.includes(cell) ? cells.filter((each) => each !== cell) : [...cells, cell]);
  let chosen = [];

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
      const object = LOOK.objects[scenario.objects[cell]], gap = gapUnder(toggled(chosen, cell));
      const isChosen = chosen.includes(cell), isCue = data.cue.includes(cell);
      const share = document.createElement("span"), label = document.createElement("b");
      if (gap !== undefined && !isChosen) {
        share.textContent = scenario.has_shares ? signed(restored(gap)) : "–";
        share.style.background = diverging(scenario.has_shares ? clamp(restored(gap), -1, 1) * 0.6 : 0);
      }
      label.textContent = isCue ? "cue" : isChosen ? "decoy" : "";
      // What the agent carries lies on its own cell.
      const icons = [
        ...(cell === agent ? [shape("agent", "black", 0, 0, LOOK.facing_up)] : []),
        ...(isChosen ? thing(scenario.decoy.split(" ").at(-1), EDITED, /closed|locked/.test(scenario.decoy))
          : thing(object, LOOK.paints[scenario.colours[cell]], scenario.states[cell])),
      ];
      button.style.background = LOOK.grounds[object] ?? "white";
      button.disabled = gap === undefined;
      button.setAttribute("aria-label", `Cell ${coordinates(cell)}: ${object}${isCue ? ", the cue" : ""}`);
      button.setAttribute("aria-pressed", isChosen);
      button.replaceChildren(svg("svg", { viewBox: "-0.5 -0.5 1 1" }, ...icons), label, share);
    });

    const gap = gapUnder(chosen), flips = choice(gap) !== choice(original);
    const decoys = `${chosen.length > 1 ? "Decoys" : "A decoy"} (${scenario.decoy}) at ${chosen.map(coordinates).join(", ")}`;
    find("output").classList.toggle("flips", flips);
    say(
      flips ? `The choice flips from ${choice(original)} to ${choice(gap)}.`
        : `The choice ${chosen.length ? "stays" : "is"} ${choice(gap)}.`,
      !chosen.length ? `Click a cell to add a decoy (${scenario.decoy}).`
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
