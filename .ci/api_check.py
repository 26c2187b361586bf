"""Validates the OpenAPI document of a running demo, and an answer of each route against it."""

import json
import sys
import urllib.request
from typing import Any

from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

REQUESTS = [
    "search?limit=200",
    "search?records=1&limit=200",
    "change?ref=900203",
    "patch?ref=900225",
    "interdiff?ref=900204",
    "failures",
    "complete?term=is:",
    "status",
    "audit?release=22.x&ref=0f0f0f0",
    "queue?person=hlindqvist",
    "reviewers?ref=900243",
    "similar?ref=900242",
    "diagnose?ref=900203",
    "diagnose?ref=900246",
    "unreviewed",
]


def get(path: str) -> Any:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(sys.argv[1] + path) as response:
        return json.load(response)


def main() -> None:
    document = get("/api/v1/openapi.json")
    validate(document)
    untried = set(document["paths"])
    for request in REQUESTS:
        path = f"/api/v1/{request}"
        route = path.partition("?")[0]
        untried.discard(route)
        success = document["paths"][route]["get"]["responses"]["200"]
        schema = success["content"]["application/json"]["schema"]
        Draft202012Validator({**schema, "components": document["components"]}).validate(get(path))
    if untried:
        sys.exit(f"No request tries {sorted(untried)}")
    print(f"The document is valid, and {len(REQUESTS)} answers agree with it.")


if __name__ == "__main__":
    main()
