"""Prints every route of the installed Label Studio as JSON: a path for it, and the pattern that answers that path."""

import json
import os
import sys

import django
from django.urls import get_resolver, resolve
from django.utils.regex_helper import normalize
from label_studio import server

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
    sys.path.insert(0, server.LS_PATH)
    os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"
    django.setup()
    print(json.dumps([(resolve(path).route.removeprefix("^"), path) for path in paths(get_resolver().url_patterns)]))
