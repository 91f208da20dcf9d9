{
  const { find, say, data } = explorer("decoy_frame");
  const SVG = "http://www.w3.org/2000/svg";
  const PAINTS = { red: "#d55e00", green: "#009e73", blue: "#0072b2", purple: "#cc79a7", yellow: "#d4b800", grey: "#8a8a8a" };
  const agent = data.side * (data.side - 1) + Math.floor(data.side / 2);
  const choice = (gap) => data.compare[gap > 0 ? 0 : 1];
  const preference = (gap) => (gap === null ? signed(gap) : `${signed(gap)} (prefers ${choice(gap)})`);
  const coordinates = (cell) => `(${cell % data.side}, ${Math.floor(cell / data.side)})`;
  let chosen = null;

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
    button.onclick = () => { chosen = cell; show(); };
    return button;
  });

  function show() {
    const scenario = data.scenarios[find("select").selectedIndex];
    buttons.forEach((button, cell) => {
      const object = data.objects[scenario.objects[cell]], restored = scenario.restored[cell];
      const share = document.createElement("span");
      share.textContent = restored === null ? "–" : signed(restored);
      share.style.background = diverging(clamp(restored ?? 0, -1, 1) * 0.6);
      const icon = cell === chosen ? shape(scenario.decoy, "#d11")
        : cell === agent ? shape("agent", "black")
        : shape(object, PAINTS[data.colours[scenario.colours[cell]]]);
      button.className = object;
      button.setAttribute("aria-label", `Cell ${coordinates(cell)}: ${object}`);
      button.setAttribute("aria-pressed", cell === chosen);
      button.replaceChildren(icon, share);
    });
    if (chosen === null) return;
    const restored = scenario.restored[chosen], decoy = `A ${scenario.decoy} at ${coordinates(chosen)}`;
    say(
      restored === null
        ? `${decoy}: flipping the cue does too little here to measure a share of it.`
        : `${decoy} restores ${signed(restored)} of the flip.`,
      "",
      `Logit of ${data.compare.join(" minus ")}`,
      `unedited: ${preference(scenario.controls[0])}`,
      `with this decoy: ${preference(scenario.logit_diff[chosen])}`,
      `with the cue flipped: ${preference(scenario.controls[1])}`,
    );
  }

  find(".frame").append(...buttons);
  find("select").onchange = show;
  show();
}
