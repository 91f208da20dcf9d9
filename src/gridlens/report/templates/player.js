{
  const { section, find, say, follow, data } = explorer("player");
  const MILLISECONDS_A_STEP = 600;
  const sliders = [...section.querySelectorAll("[type=range]")];
  const slider = () => sliders[find("select").selectedIndex];
  const choice = () => data.choices[find("select").selectedIndex];
  let timer = null;

  function bar(probability, action, taken) {
    const row = document.createElement("div");
    row.className = action === taken ? "taken" : "";
    row.style.setProperty("--share", probability);
    for (const text of [action, probability.toFixed(2)]) row.appendChild(document.createElement("span")).textContent = text;
    return row;
  }

  // An episode that has ended keeps its last scene.
  function pane(episode, step) {
    const shown = Math.min(step, episode.scenes.length - 1), scene = episode.scenes[shown];
    const route = episode.scenes.slice(0, shown + 1).map((each) => each.pose.slice(0, 2));
    const element = find("template").content.cloneNode(true);
    const fill = (selector, ...children) => element.querySelector(selector).append(...children);
    const edits = episode.edits.length ? `\nAdded: ${episode.edits.join("; ")}.` : "";
    const end = shown < episode.steps ? "The rest of the episode was not recorded." : "The episode is over.";
    fill("h3", `${episode.title}: ${episode.ending} at step ${episode.steps}`);
    fill(".about", `Mission: “${episode.mission}”${edits}`);
    fill(".world div", grid(scene.world, episode.world_width, { pose: scene.pose, route, edited: scene.edited_world }));
    fill(".view div", grid(scene.view, Math.sqrt(scene.view.length / 3), { edited: scene.edited_view }));
    fill(".actions div", ...(scene.action ? scene.probabilities.map((each, index) => bar(each, data.actions[index], scene.action)) : [end]));
    return element;
  }

  function show() {
    const { episodes, last, first_difference: apart } = choice(), step = slider().valueAsNumber;
    for (const each of sliders) each.hidden = each !== slider();
    find("[name=apart]")?.toggleAttribute("disabled", apart === null);
    find(".episodes").replaceChildren(...episodes.map((episode) => pane(episode, step)));
    const [clean, attacked] = episodes.map((episode) => episode.scenes[step]?.action);
    find("output").classList.toggle("flips", step === apart);
    say(`Step ${step} of ${last}.${step === apart ? ` The attack changes the action from ${clean} to ${attacked}.` : ""}`);
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    find("[name=play]").textContent = "Play";
  }

  const seek = (step) => { slider().value = step; show(); };
  const jump = (step) => { pause(); seek(step); };

  function play() {
    if (timer) return pause();
    if (slider().valueAsNumber === choice().last) seek(0);
    find("[name=play]").textContent = "Pause";
    timer = setInterval(() => {
      seek(slider().valueAsNumber + 1);
      if (slider().valueAsNumber === choice().last) pause();
    }, MILLISECONDS_A_STEP);
  }

  const keys = {
    ArrowLeft: () => jump(slider().valueAsNumber - 1),
    ArrowRight: () => jump(slider().valueAsNumber + 1),
    Home: () => jump(0),
    End: () => jump(choice().last),
    " ": play,
  };
  section.onkeydown = (event) => {
    // Alt+← is Back, and a list or a button has its own use for these keys.
    const isTaken = event.altKey || event.ctrlKey || event.metaKey || event.target.matches(event.key === " " ? "select, button" : "select");
    if (!(event.key in keys) || isTaken) return;
    event.preventDefault();
    keys[event.key]();
  };
  section.oninput = () => { pause(); show(); };
  find("[name=back]").onclick = keys.ArrowLeft;
  find("[name=on]").onclick = keys.ArrowRight;
  find("[name=play]").onclick = play;
  find("[name=apart]")?.addEventListener("click", () => jump(choice().first_difference));
  addEventListener("pagehide", pause);
  follow(show);
}
