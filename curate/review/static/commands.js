// The commands that apply just now, with their keys. One with a label also gets a button.

import * as act from "./review.js";
import { moveSelection, stage, toggleBoxes, toggleComparison, toggleEnlarged, zoomBy } from "./stage.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const FOR_ALL = [
  { key: "k", word: "keep", label: "Keep all" },
  { key: "u", word: "unrelated", label: "Unrelated" },
  { key: "u", word: "cut", label: "Unrelated: cut the link" },
  { key: "n", word: "background", label: "All are background" },
  { key: "x", word: "exclude", label: "Exclude all" },
];

// Rows of commands. Those that only change the look may repeat while their key is held.
export function commands() {
  const { view, queue } = act.review;
  const always = [
    { key: "z", label: "Undo", run: act.undo },
    { key: "q", label: "Next queue", run: () => act.turnQueue(1) },
    { key: "Q", run: () => act.turnQueue(-1) },
  ];
  if (!view.case) return [[{ key: "Enter", label: "Go on", run: act.carryOn }, ...always]];
  const moving = [
    { key: "s", label: "Skip", run: () => act.skip(1) },
    { key: "S", run: () => act.skip(-1) },
  ];
  return [[...deciding(queue), ...moving, ...always], looking(queue).map((command) => ({ ...command, repeats: true }))];
}

function deciding({ words, hasKeeper }) {
  const choosing = [
    { key: "c", shown: "C, 1–9", label: "Make keeper", run: () => act.chooseKeeper(stage.selected) },
    ...[..."123456789"].map((key) => ({ key, run: () => act.chooseKeeper(key - 1) })),
    { key: "a", label: "All the rest…", run: act.settleInBulk },
  ];
  return [
    { key: "Enter", label: "Accept", run: () => act.answer() },
    ...FOR_ALL.filter(({ word }) => words.includes(word)).map((each) => ({ ...each, run: () => act.answer(each.word) })),
    ...(hasKeeper ? choosing : []),
    { key: "g", label: "Exclude group…", run: act.excludeGroup },
  ];
}

function looking({ compares }) {
  const comparing = [
    { key: "b", label: "Blink", run: () => toggleComparison("blink") },
    { key: "d", label: "Difference", run: () => toggleComparison("difference") },
  ];
  return [
    { key: "ArrowRight", shown: "← →", label: "Select", run: () => moveSelection(1, 0) },
    ...Object.entries(ARROWS).map(([key, by]) => ({ key, run: () => moveSelection(...by) })),
    { key: " ", shown: "Space", label: "Change its verdict", run: act.cycleVerdict },
    { key: "e", label: "Enlarge", run: toggleEnlarged },
    ...(compares ? comparing : []),
    { key: "h", label: "Hide boxes", run: toggleBoxes },
    { key: "+", label: "Zoom in", run: () => zoomBy(2) },
    { key: "=", run: () => zoomBy(2) },
    { key: "-", shown: "−", label: "Out", run: () => zoomBy(0.5) },
  ];
}
