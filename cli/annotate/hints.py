"""What to do next, in the words that every subcommand uses."""

NEXT = {
    "select": "There are no items yet. Run `build-dataset select`, or `import` some.",
    "invite": "More people are needed. Next: `build-dataset annotate invite ADDRESS...`.",
    "push": "Next: `build-dataset annotate push`.",
    "pull": "All work that can go out is out. Next, as people do it: `build-dataset annotate pull`.",
    "agreement": "Nothing waits for a person. Next: `build-dataset agreement`.",
}
