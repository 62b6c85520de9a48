"use strict";
addEventListener("load", () => {
  const element = (id) => document.getElementById(id);
  const playButton = element("play");
  const frameSlider = element("frame");
  const brightnessSlider = element("brightness");
  const zoomSlider = element("zoom");
  const overlayBox = element("overlay");
  const largeCanvas = element("large");
  const figures = [...document.querySelectorAll(".tiles figure")];
  const cine = JSON.parse(element("data").textContent);
  const scratch = document.createElement("canvas").getContext("2d", { willReadFrequently: true });

  // Line widths are fractions of a canvas's side.
  const SMALL_LINE_WIDTH = 1 / 110;
  const LARGE_LINE_WIDTH = 1 / 300;
  // A caption is as high as this many lines are wide.
  const CAPTION_LINES = 9;
  const GAMMA_PER_STEP = 0.88;
  // The fraction of the window's height, at its top and bottom, in which the large image is as good as out of sight.
  const WINDOW_EDGE = 0.3;

  // The pane that is shown large, the centre of its zoom as fractions of its side, and the timer that plays it.
  const view = { pane: cine.firstPane, x: 0.5, y: 0.5, timer: null };
  const currentFrame = () => frameSlider.valueAsNumber;
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

  // A border's path on each frame.
  function unpackPaths(border, closed) {
    const bytes = Uint8Array.from(atob(border.points), (character) => character.charCodeAt(0));
    const coordinates = new Int16Array(bytes.buffer);
    let next = 0;
    return border.sizes.map((curveSizes) => {
      const path = new Path2D();
      for (const size of curveSizes) {
        for (let point = 0; point < size; point++, next += 2) {
          if (point === 0) path.moveTo(coordinates[next], coordinates[next + 1]);
          else path.lineTo(coordinates[next], coordinates[next + 1]);
        }
        if (closed) path.closePath();
      }
      return path;
    });
  }

  // A gamma curve, so that a dark wall lightens and the blood does not burn out.
  function brighten(context, steps) {
    const gamma = GAMMA_PER_STEP ** steps;
    const greys = Uint8ClampedArray.from({ length: 256 }, (_, grey) => 255 * (grey / 255) ** gamma);
    const image = context.getImageData(0, 0, context.canvas.width, context.canvas.height);
    image.data.set(image.data.map((grey) => greys[grey]));
    context.putImageData(image, 0, 0);
  }

  // The current frame of a pane, cut from its sheet.
  function greyTile(paneIndex) {
    const sheet = figures[paneIndex].querySelector("img");
    const cellWidth = sheet.naturalWidth / cine.columns;
    const cellHeight = sheet.naturalHeight / Math.ceil(cine.frames / cine.columns);
    const column = currentFrame() % cine.columns;
    const row = Math.floor(currentFrame() / cine.columns);
    [scratch.canvas.width, scratch.canvas.height] = cine.panes[paneIndex].tilePx;
    scratch.drawImage(sheet, -column * cellWidth, -row * cellHeight);
    if (brightnessSlider.valueAsNumber) brighten(scratch, brightnessSlider.valueAsNumber);
    return scratch.canvas;
  }

  // At the foot of the canvas, whatever the zoom.
  function writeCaption(context, text, heightPx) {
    if (!text) return;
    context.save();
    context.resetTransform();
    context.font = `${heightPx}px sans-serif`;
    context.textBaseline = "bottom";
    const bottom = context.canvas.height;
    context.fillRect(0, bottom - heightPx, context.measureText(text).width, heightPx);
    context.fillStyle = "white";
    context.fillText(text, 0, bottom);
    context.restore();
  }

  function drawPane(canvas, paneIndex, zoom, lineWidth) {
    const context = canvas.getContext("2d");
    const pane = cine.panes[paneIndex];
    const scale = (canvas.width * zoom) / cine.units;
    const offset = (centre) => (zoom > 1 ? canvas.width * (0.5 - zoom * centre) : 0);
    context.setTransform(scale, 0, 0, scale, offset(view.x), offset(view.y));
    context.fillRect(0, 0, cine.units, cine.units);
    context.imageSmoothingQuality = "high";
    context.drawImage(greyTile(paneIndex), ...pane.box);
    if (overlayBox.checked) {
      context.lineWidth = (cine.units * lineWidth) / zoom;
      context.lineJoin = "round";
      for (const border of pane.borders) {
        context.strokeStyle = border.colour;
        context.stroke(border.paths[currentFrame()]);
      }
      writeCaption(context, pane.captions[currentFrame()], CAPTION_LINES * lineWidth * canvas.width);
    }
    canvas.style.borderColor = pane.flagged.includes(currentFrame()) ? cine.doubtColour : "";
  }

  function draw() {
    const zoom = zoomSlider.valueAsNumber;
    const halfVisible = 0.5 / zoom;
    view.x = clamp(view.x, halfVisible, 1 - halfVisible);
    view.y = clamp(view.y, halfVisible, 1 - halfVisible);
    figures.forEach((figure, index) => {
      drawPane(figure.firstChild, index, 1, SMALL_LINE_WIDTH);
      figure.classList.toggle("chosen", index === view.pane);
    });
    drawPane(largeCanvas, view.pane, zoom, LARGE_LINE_WIDTH);
    largeCanvas.classList.toggle("zoomed", zoom > 1);
    const phase = Object.keys(cine.phases).find((name) => cine.phases[name] === currentFrame()) ?? "";
    element("shown").textContent = `${figures[view.pane].textContent}, frame ${currentFrame()} ${phase}`.trim();
  }

  function advance() {
    frameSlider.value = (currentFrame() + 1) % cine.frames;
    draw();
  }

  function setPlaying(playing) {
    clearInterval(view.timer);
    view.timer = playing && cine.frames > 1 ? setInterval(advance, cine.stepMs) : null;
    playButton.textContent = view.timer ? "Pause" : "Play";
  }

  function togglePlaying() {
    setPlaying(!view.timer);
  }

  function stopAt(frame) {
    setPlaying(false);
    frameSlider.value = (frame + cine.frames) % cine.frames;
  }

  function choosePane(index) {
    view.pane = clamp(index, 0, figures.length - 1);
  }

  function resetView() {
    zoomSlider.value = 1;
    brightnessSlider.value = 0;
    overlayBox.checked = true;
  }

  // Show the image that a flag's link names.
  function followLink(hash) {
    const match = /^#image(?:-frame-(?<frame>\d+))?(?:-slice-(?<slice>\d+))?$/.exec(hash);
    if (!match) return;
    stopAt(Number(match.groups.frame ?? cine.phases.ED));
    const paneIndex = cine.slices.indexOf(Number(match.groups.slice));
    if (paneIndex >= 0) choosePane(paneIndex);
    element("playing").scrollIntoView();
    draw();
  }

  const keyActions = {
    arrowleft: () => stopAt(currentFrame() - 1),
    arrowright: () => stopAt(currentFrame() + 1),
    arrowup: () => choosePane(view.pane - 1),
    arrowdown: () => choosePane(view.pane + 1),
    d: () => stopAt(cine.phases.ED),
    s: () => stopAt(cine.phases.ES ?? cine.phases.ED),
    " ": togglePlaying,
    o: () => (overlayBox.checked = !overlayBox.checked),
    "+": () => zoomSlider.stepUp(),
    "=": () => zoomSlider.stepUp(),
    "-": () => zoomSlider.stepDown(),
    "]": () => brightnessSlider.stepUp(),
    "[": () => brightnessSlider.stepDown(),
    r: resetView,
  };

  function isForTheBrowser(event) {
    const { top, bottom } = largeCanvas.getBoundingClientRect();
    const isOutOfSight = bottom < WINDOW_EDGE * innerHeight || top > (1 - WINDOW_EDGE) * innerHeight;
    const scrolls = isOutOfSight && ["ArrowUp", "ArrowDown", " "].includes(event.key);
    const pressesControl = event.key === " " && event.target.matches?.("button, [type=checkbox]");
    const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    return scrolls || pressesControl || isShortcut;
  }

  function onKey(event) {
    const action = keyActions[event.key.toLowerCase()];
    if (!action || isForTheBrowser(event)) return;
    event.preventDefault();
    action();
    draw();
  }

  function onDrag(event) {
    if (!event.buttons) return;
    view.x -= event.movementX / largeCanvas.clientWidth / zoomSlider.valueAsNumber;
    view.y -= event.movementY / largeCanvas.clientHeight / zoomSlider.valueAsNumber;
    draw();
  }

  for (const pane of cine.panes) {
    for (const border of pane.borders) border.paths = unpackPaths(border, pane.closed);
  }

  addEventListener("keydown", onKey);
  addEventListener("hashchange", () => followLink(location.hash));
  for (const link of document.querySelectorAll('a[href^="#image"]')) {
    link.onclick = () => followLink(link.hash);
  }
  largeCanvas.onpointerdown = (event) => largeCanvas.setPointerCapture(event.pointerId);
  largeCanvas.onpointermove = onDrag;
  figures.forEach((figure, index) => {
    figure.onclick = () => {
      choosePane(index);
      draw();
    };
  });
  playButton.onclick = togglePlaying;
  frameSlider.oninput = () => {
    setPlaying(false);
    draw();
  };
  brightnessSlider.oninput = draw;
  zoomSlider.oninput = draw;
  overlayBox.onchange = draw;

  playButton.disabled = cine.frames === 1;
  frameSlider.disabled = cine.frames === 1;
  frameSlider.value = cine.phases.ED;
  draw();
  setPlaying(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  followLink(location.hash);
});
