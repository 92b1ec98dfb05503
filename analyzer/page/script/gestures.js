// Turns the wheel, dragging and keys into calls of target.zoom(factor, centre) and target.pan(distance). The
// centre and the distance are fractions of the width.

import { GUTTER } from "page/painting.js";

const KEYS = {
  "+": (target) => target.zoom(0.5, 0.5),
  "-": (target) => target.zoom(2, 0.5),
  ArrowLeft: (target) => target.pan(-0.2),
  ArrowRight: (target) => target.pan(0.2),
};
Object.assign(KEYS, { "=": KEYS["+"], w: KEYS["+"], s: KEYS["-"], a: KEYS.ArrowLeft, d: KEYS.ArrowRight });

export function followGestures(canvas, target) {
  const asShare = (pixels) => pixels / (canvas.clientWidth - GUTTER);
  canvas.tabIndex = 0;
  // The wheel alone scrolls the page. A pinch on a trackpad arrives as a wheel event with Ctrl.
  canvas.addEventListener("wheel", (event) => {
    if (event.ctrlKey || event.metaKey) {
      const turn = Math.max(-60, Math.min(60, event.deltaY * (event.deltaMode ? 20 : 1)));
      target.zoom(Math.exp(turn / 100), Math.max(0, asShare(event.offsetX - GUTTER)));
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) target.pan(asShare(event.deltaX));
    else return;
    event.preventDefault();
  }, { passive: false });
  let heldAt = null;
  canvas.addEventListener("pointerdown", (event) => {
    heldAt = event.clientX;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("lostpointercapture", () => heldAt = null);
  canvas.addEventListener("pointermove", (event) => {
    if (heldAt === null) return target.point(event);
    target.pan(asShare(heldAt - event.clientX));
    heldAt = event.clientX;
  });
  canvas.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(KEYS, event.key) || event.ctrlKey || event.metaKey) return;
    KEYS[event.key](target);
    event.preventDefault();
  });
}
