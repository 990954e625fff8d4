"""What to do next, in the words that every subcommand uses."""

NEXT = {
    "select": "There are no items yet. Run `build-dataset select`, or `import` some.",
    "invite": "More people are needed. Next: `build-dataset annotate invite ADDRESS...`.",
    "gold": "The test needs more gold. Next: `build-dataset annotate gold`.",
    "model": "Items wait for a model's spans. Next: `build-dataset annotate model`.",
    "budget": "The budget is used up. Next: `build-dataset agreement`, or `annotate push --budget AMOUNT` to raise it.",
    "push": "Next: `build-dataset annotate push`.",
    "pull": "All work that can go out is out. Next, as people do it: `build-dataset annotate pull`.",
    "agreement": "Nothing waits for a person. Next: `build-dataset agreement`.",
}
