// Marking with a mouse, a pen or a finger.

const MOUSE_SLOP_PIXELS = 4;
const FINGER_SLOP_PIXELS = 10;
const SCROLL_ZONE_PIXELS = 24;

/** `show(range)` draws the spans, with the range that a drag would mark if it ended now. */
export function followGestures(passage, spans, show) {
  const surface = passage.element;
  let drag = null;
  let endedInDrag = false;
  let clickMarked = false;

  surface.addEventListener("pointerdown", (event) => {
    endedInDrag = false;
    if (drag) return cancel(); // A second finger: this is a pinch.
    if (event.button) return;
    const [side, span] = [event.target.dataset.side, spans.selected];
    drag = { x: event.x, y: event.y, wasExact: spans.isExact, shift: { x: 0, y: 0 } };
    if (side && span) {
      const edge = passage.pointOf(span, Number(side)); // The handle lies beside its line, so the pointer does too.
      Object.assign(drag, { span, side: Number(side), shift: { x: edge.x - event.x, y: edge.y - event.y } });
    } else {
      drag.from = passage.nearest(event).edge;
    }
    surface.setPointerCapture(event.pointerId); // So a drag may end anywhere.
  });

  surface.addEventListener("pointermove", (event) => {
    if (!drag) return;
    if (!drag.hasBegun) {
      const [sideways, vertical] = [Math.abs(event.x - drag.x), Math.abs(event.y - drag.y)];
      const isMouse = event.pointerType === "mouse";
      if (Math.hypot(sideways, vertical) < (isMouse ? MOUSE_SLOP_PIXELS : FINGER_SLOP_PIXELS)) return;
      // A finger marks only if it sets out along the line. Anything steeper is a scroll.
      if (!isMouse && !drag.span && sideways < 2 * vertical) return cancel();
      drag.hasBegun = true;
    }
    scrollAtEdges(surface.closest("#reading"), event.y);
    spans.isExact = drag.wasExact || event.altKey;
    const { edge } = passage.nearest({ x: event.x + drag.shift.x, y: event.y + drag.shift.y });
    drag.range = drag.span ? spans.resized(drag.span, drag.side, edge) : spans.dragged(drag.from, edge);
    show(drag.range);
  });

  // Left to the browser, a quick swipe is a fling, and the tap after it would only stop that fling.
  // A touch stays with the element on which it began, even a handle that has since been redrawn.
  const stopFling = (event) => drag?.hasBegun && event.preventDefault();
  surface.addEventListener("touchstart", ({ target }) => target.addEventListener("touchmove", stopFling, { passive: false }));
  surface.addEventListener("touchmove", stopFling, { passive: false });

  surface.addEventListener("pointerup", () => {
    endedInDrag = Boolean(drag?.hasBegun);
    if (drag?.range) spans.mark(drag.range);
    if (endedInDrag) spans.isExact = drag.wasExact && !drag.range;
    drag = null;
    if (endedInDrag) show();
  });

  surface.addEventListener("pointercancel", cancel);

  function cancel() {
    if (drag) spans.isExact = drag.wasExact;
    drag = null;
    show();
  }

  // A click, not a release: the browser sends none for a tap that stops a scroll.
  surface.addEventListener("click", (event) => {
    if (endedInDrag) return;
    const { letter, onText } = passage.nearest(event);
    const isDouble = event.detail > 1 && clickMarked;
    if (isDouble) spans.undo();
    spans.select(onText ? letter[0] : null);
    clickMarked = onText && !spans.selected;
    if (clickMarked) spans.markAt(letter[0], isDouble || spans.isExact ? spans.units : spans.phrases);
    show();
  });
}

function scrollAtEdges(pane, y) {
  const { top, bottom } = pane.getBoundingClientRect();
  if (y > bottom - SCROLL_ZONE_PIXELS / 2) pane.scrollTop += SCROLL_ZONE_PIXELS;
  if (y < Math.max(top, pane.firstElementChild.getBoundingClientRect().bottom)) pane.scrollTop -= SCROLL_ZONE_PIXELS;
}
