// MiniGrid's frames and worlds, as the figures draw them. A cell spans -0.5 to 0.5 around its place.

const EDITED = "#d11";

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const shape = (name, fill, x = 0, y = 0, turns = 0) =>
  svg("path", { class: name, d: LOOK.shapes[name] ?? "", fill, transform: `translate(${x} ${y}) rotate(${90 * turns})` });

// An object's shapes, if it has any. A door that is shut has a leaf in its frame.
const thing = (name, fill, isShut, x, y) =>
  [name, ...(name === "door" && isShut ? ["leaf"] : [])].filter((each) => each in LOOK.shapes).map((each) => shape(each, fill, x, y));

// `cells` is minigrid's encoding, column by column. With no pose, they are the agent's view.
function grid(cells, width, { pose, route = [], edited }) {
  const height = cells.length / 3 / width, grounds = [], things = [];
  const square = (x, y, look) => svg("rect", { x: x - 0.5, y: y - 0.5, width: 1, height: 1, ...look });
  for (let cell = 0; cell < width * height; cell++) {
    const [kind, paint, state] = cells.slice(3 * cell, 3 * cell + 3);
    const name = LOOK.objects[kind], x = Math.floor(cell / height), y = cell % height;
    grounds.push(square(x, y, { class: "ground", fill: LOOK.grounds[name] ?? "white" }));
    things.push(...thing(name, LOOK.paints[paint], state, x, y));
  }
  return svg(
    "svg",
    { viewBox: `-0.5 -0.5 ${width} ${height}`, role: "img" },
    ...grounds,
    svg("polyline", { class: "route", points: route.join(" ") }),
    shape("agent", "black", ...(pose ?? [Math.floor(width / 2), height - 1, LOOK.facing_up])),
    ...things,
    ...edited.map(([x, y]) => square(x, y, { class: "edited", stroke: EDITED })),
  );
}
