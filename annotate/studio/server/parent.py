"""The server's side of its pipes to `annotate serve`, which carry one JSON object a line.

The server never opens the workspace. It asks its parent, which holds the Python API, and it ends when the parent does.
"""

import json
import os
import threading
from concurrent.futures import Future
from itertools import count
from typing import Any


class Parent:
    def __init__(self) -> None:
        self._lock, self._numbers = threading.Lock(), count()
        self._waiting: dict[int, Future[Any]] = {}

    def connect(self) -> dict[str, Any]:
        """Take over the pipes, and return the first message, which says how to start.

        They are moved off standard input and output, where libraries print. On Windows, one that looks at standard
        input as it loads, as NumPy does, would wait for our read to end.
        """
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        start = json.loads(self._input.readline())
        threading.Thread(target=self._read_answers, daemon=True).start()
        return start

    def tell(self, **message: Any) -> None:
        with self._lock:
            self._output.write(json.dumps(message).encode() + b"\n")
            self._output.flush()

    def ask(self, action: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Gives the action's `result`, or its `error` as a sentence."""
        number = next(self._numbers)
        answer = self._waiting[number] = Future()
        self.tell(number=number, action=action, arguments=arguments)
        return answer.result()

    def _read_answers(self) -> None:
        try:
            for line in self._input:
                answer = json.loads(line, parse_constant=lambda _: None)  # A browser cannot read NaN.
                self._waiting.pop(answer.pop("number")).set_result(answer)
        finally:
            os._exit(0)  # The pipe closes however the parent dies.


parent = Parent()
