"""Prints every route of the installed Label Studio as JSON: Django's pattern, and a path that it matches."""

import json
import os
import sys

import django
from django.urls import get_resolver
from django.utils.regex_helper import normalize
from label_studio import server

NO_SUCH_ID = "999999"


def routes(patterns, route="", regex=""):
    for one in patterns:
        longer = route + str(one.pattern).removeprefix("^"), regex + one.pattern.regex.pattern.removeprefix("^")
        if hasattr(one, "url_patterns"):
            yield from routes(one.url_patterns, *longer)
        else:
            template, names = normalize(longer[1])[0]
            values = {name: {"format": "json", "app_label": "auth"}.get(name, NO_SUCH_ID) for name in names}
            yield longer[0], "/" + template % values


if __name__ == "__main__":
    sys.path.insert(0, server.LS_PATH)
    os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"
    django.setup()
    print(json.dumps(list(routes(get_resolver().url_patterns))))
