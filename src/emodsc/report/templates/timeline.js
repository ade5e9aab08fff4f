const STEPS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
const CLOSEST_S = 10, TICK_PX = 60;

function wire(section) {
  const [audio, view, track, ticks, playhead, zoom, list] = [
    "audio", ".timeline", ".track", ".ticks", ".playhead", ".zoom input", ".said",
  ].map((selector) => section.querySelector(selector));
  const seconds = Number(section.dataset.seconds);
  const rows = [...section.querySelectorAll("[data-from]")];

  function draw() {
    track.style.width = `${100 * Math.max(seconds / CLOSEST_S, 1) ** zoom.value}%`;
    const step = STEPS.find((each) => (each / seconds) * track.clientWidth > TICK_PX) ?? STEPS.at(-1);
    ticks.replaceChildren();
    for (let at = 0; at < seconds; at += step) {
      const tick = ticks.appendChild(document.createElement("span"));
      tick.style.left = `${(100 * at) / seconds}%`;
      tick.textContent = `${Math.floor(at / 60)}:${String(at % 60).padStart(2, "0")}`;
    }
    follow();
  }

  function follow() {
    // A player rounds the time that it is sent to.
    const now = audio.currentTime + 0.001, x = (now / seconds) * track.clientWidth;
    playhead.style.left = `${(100 * now) / seconds}%`;
    if (x < view.scrollLeft || x > view.scrollLeft + view.clientWidth) {
      view.scrollLeft = x - view.clientWidth / 10;
    }
    for (const row of rows) {
      const isNow = row.dataset.from <= now && now < row.dataset.to;
      if (isNow && !row.classList.contains("now") && !list.matches(":hover")) {
        list.scrollTop = row.offsetTop - list.clientHeight / 2;
      }
      row.classList.toggle("now", isNow);
    }
  }

  section.addEventListener("click", ({ target, clientX }) => {
    if (!target.dataset.start && !track.contains(target)) return;
    const { left, width } = track.getBoundingClientRect();
    audio.currentTime = target.dataset.start ?? ((clientX - left) / width) * seconds;
    audio.play();
  });
  audio.addEventListener("play", () => {
    for (const other of document.querySelectorAll("audio")) if (other !== audio) other.pause();
  });
  audio.addEventListener("timeupdate", follow);
  zoom.addEventListener("input", draw);
  zoom.parentElement.hidden = seconds <= CLOSEST_S;
  new ResizeObserver(draw).observe(view);
}

document.querySelectorAll(".recording:has(audio)").forEach(wire);
