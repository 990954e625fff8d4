// Marking without a mouse or a keyboard. The editor makes a span of whatever is selected when the mouse goes up.

const TEXT = ".spanmill-context .lsf-htx-richtext";
const SWIPE_PIXELS = 8;
const SPACED_LETTER = /[\p{Script=Latin}\p{Script=Cyrillic}\p{Script=Greek}\p{N}]/u;

function markSelection() {
  document.querySelector(TEXT).dispatchEvent(new MouseEvent("mouseup", { bubbles: true }));
  // The editor now waits for the click that follows a drag, and would swallow the next tap for it.
  document.querySelector(TEXT).dispatchEvent(new MouseEvent("click", { bubbles: true }));
}

function caretAt({ clientX, clientY }) {
  const range = document.caretRangeFromPoint?.(clientX, clientY);
  const position = range ? null : document.caretPositionFromPoint(clientX, clientY);
  const [node, offset] = range ? [range.startContainer, range.startOffset] : [position?.offsetNode, position?.offset];
  return node?.nodeType === Node.TEXT_NODE && node.parentElement.closest(TEXT) ? [node, offset] : null;
}

// A finger is too wide for one letter, so an edge inside a word moves out to the word's end.
function widenToWords(range) {
  const insideWord = ({ data }, at) => SPACED_LETTER.test(data[at - 1] ?? "") && SPACED_LETTER.test(data[at] ?? "");
  while (insideWord(range.startContainer, range.startOffset)) range.setStart(range.startContainer, range.startOffset - 1);
  while (insideWord(range.endContainer, range.endOffset)) range.setEnd(range.endContainer, range.endOffset + 1);
}

// A swipe along the text marks it. One that begins up or down scrolls, and the browser then cancels the pointer.
let swipe = null;
document.addEventListener("pointerdown", (event) => {
  const start = event.pointerType !== "mouse" && event.target.closest?.(TEXT) && caretAt(event);
  swipe = start ? { start, x: event.clientX, moved: false } : null;
});
document.addEventListener("pointermove", (event) => {
  const end = swipe && (swipe.moved || Math.abs(event.clientX - swipe.x) > SWIPE_PIXELS) && caretAt(event);
  if (!end) return;
  swipe.moved = true;
  getSelection().setBaseAndExtent(...swipe.start, ...end);
  widenToWords(getSelection().getRangeAt(0));
});
// Left to the browser, a quick swipe is a fling, and the tap after it would only stop that fling.
document.addEventListener("touchmove", (event) => swipe?.moved && event.preventDefault(), { passive: false });
document.addEventListener("pointerup", () => {
  if (swipe?.moved) markSelection();
  swipe = null;
});
document.addEventListener("pointercancel", () => (swipe = null));

// For a selection made by a long press and its handles, and for want of a Backspace key.
function addButton(className, textContent, act) {
  const button = document.body.appendChild(make("button", { className: `spanmill-button ${className}`, textContent }));
  button.addEventListener("pointerdown", (event) => event.preventDefault()); // Or the selection would be lost.
  button.addEventListener("click", act);
  return button;
}
const markButton = addButton("spanmill-mark", "标记 Mark", markSelection);
addButton("spanmill-delete", "删除 Delete", () => window.Htx.annotationStore.selected.deleteSelectedRegions());

document.addEventListener("selectionchange", () => {
  const selection = getSelection();
  const inText = !selection.isCollapsed && selection.anchorNode?.parentElement?.closest(TEXT);
  markButton.classList.toggle("spanmill-offered", Boolean(inText) && !swipe?.moved);
});
