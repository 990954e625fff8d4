"""Prints every route of the server, Label Studio's and ours, as JSON: the pattern, and a path that it answers.

Its argument is a folder for Label Studio's files.
"""

import json
import sys
from pathlib import Path

import django
from django.urls import get_resolver, resolve
from django.utils.regex_helper import normalize

from spanmill.annotate.studio.access import Credentials
from spanmill.annotate.studio.server.launch import configure

NO_SUCH_ID = "999999"


def paths(patterns, regex=""):
    for one in patterns:
        longer = regex + one.pattern.regex.pattern.removeprefix("^")
        if hasattr(one, "url_patterns"):
            yield from paths(one.url_patterns, longer)
        else:
            template, names = normalize(longer)[0]
            suffix = "json" if ".%(format)" in template else ".json"
            yield "/" + template % {
                name: {"format": suffix, "app_label": "auth"}.get(name, NO_SUCH_ID) for name in names
            }


if __name__ == "__main__":
    configure(Path(sys.argv[1]), Credentials("http://127.0.0.1"), "")
    django.setup()
    print(json.dumps([(resolve(path).route.removeprefix("^"), path) for path in paths(get_resolver().url_patterns)]))
