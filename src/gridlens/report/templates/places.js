// A link to a folded part opens it, and a change of seed keeps the reader's place.
{
  const unfold = () => {
    const target = document.querySelector(":target") ?? document.getElementById(location.hash.slice(1));
    if (target?.tagName === "DETAILS") target.open = true;
  };
  addEventListener("hashchange", unfold);
  unfold();
  // A link to the present place changes no hash.
  addEventListener("click", ({ target }) => target.href === location.href && unfold());

  const bar = document.querySelector(".bar");
  for (const link of bar?.querySelectorAll(".seeds a") ?? []) {
    link.onclick = () => {
      const line = bar.getBoundingClientRect().bottom + 0.25 * innerHeight;
      const isSeen = ({ top, bottom }) => top < innerHeight && bottom > 0;
      const target = document.querySelector(":target");
      const passed = [...document.querySelectorAll("main section[id]")].filter((each) => each.getBoundingClientRect().top < line);
      // The page's last parts cannot scroll to the top, so the one that a link chose comes first.
      const isAtEnd = scrollY + innerHeight > document.documentElement.scrollHeight - 2;
      link.hash = (isAtEnd && target && isSeen(target.getBoundingClientRect()) ? target : passed.at(-1))?.id ?? "";
    };
  }
  const menu = bar?.querySelector("details");
  menu?.querySelector("ul").addEventListener("click", () => { menu.open = false; });
}
