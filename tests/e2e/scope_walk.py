"""What the team `roads` asks of every RPC: its own things, rail's, and near misses of those."""

import base64
import json
import re
from typing import Any

from teams import Client, Json, control, methods, source

IDS = [
    "eu/roads/own",
    "eu/roads/none",
    "eu/rail/own",
    "eu/rail/shared",
    "eu/rail/gone",
    "eu/rail/x",
]
# An error for an unknown name suggests a known one that is close.
NAMES = ["light", "crossing-a", "crossing-s", "rail-yard", "rail-yart", "crossings", "nothing", ""]
SUBSCRIPTIONS = ["roads-feed", "rail-feed", "rail-feet"]
FILTERS: list[Json] = [
    {},
    {"ids": IDS},
    {"idPrefix": "eu/"},
    {"idPrefix": "eu/rail/"},
    {"version": 1},
    {"status": "RUN_STATUS_RUNNING"},
    {"task": "Repair"},
    {"task": "Repairs"},
    {"where": "load.length > 0"},  # It fails on each team's `odd`, and the answer names those.
    *({"definition": name} for name in NAMES),
    *({"state": name} for name in ["own_busy", "rail_busy", "rail_bus"]),
    *({"withTags": [name]} for name in ["own_tag", "rail_tag", "rail_ta"]),
    {"withoutTags": ["own_tag"]},
    *({"where": f"{name} == 0"} for name in ["rail_count", "rail_coun"]),
]
KINDS: list[Json] = [
    {"event": {"name": "ping"}},
    {"event": {"name": "work"}, "requestId": "first"},
    {"event": {"name": "ping"}, "expectedRevision": 99},
    {"setVariables": {"load": 2}},
    {"changeTags": {"add": ["own_tag"]}},
    {"claimTask": {"taskId": 1, "worker": "w", "lease": "3600s"}},
    {"completeTask": {"taskId": 1}},
    {"migrate": {}},
    *(control(operation) for operation in ["PAUSE", "RESUME", "STOP", "RESTART"]),
]


def crossed(these: list[Json], those: list[Json]) -> list[Json]:
    return [this | that for this in these for that in those]


def requests(snapshot: str) -> dict[str, list[Json]]:
    """By RPC, with those that change most at the end. `snapshot` is an export of rail's."""
    filtered: list[Json] = [{"filter": one} for one in FILTERS]
    by_id: list[Json] = [{"instanceId": one} for one in IDS]
    by_name: list[Json] = [{"name": name} for name in NAMES]
    creations: list[Json] = [{"definition": name} for name in NAMES]
    pings: list[Json] = [{"event": "ping", "until": {"where": "true"}}, {"event": "ping"}]
    settings: list[Json] = [
        *filtered,
        {"scope": {}},
        {"scope": {"idPrefixes": ["eu/"]}},
        {"filter": {"definition": "light"}, "refuseCallers": True},
        {"actions": ["rail_actio"]},
    ]
    batches: list[Json] = [
        {
            "commands": [one | kind for kind in KINDS for one in by_id],
            "returnInstances": True,
            "returnChanges": True,
        },
        # Rail has used this batch id. The second request would make the server refuse rail's next.
        *(
            {
                "commands": [{"instanceId": one, "event": {"name": "work"}} for one in IDS[2:4]],
                "batchId": {
                    "clientId": "anyone",
                    "sequence": number,
                    "answeredThrough": number - 1,
                },
            }
            for number in [1, 9]
        ),
        {"commands": [one | control("DELETE", purge=True) for one in by_id[1:]]},
    ]
    return {
        "GetCaller": [{}],
        "GetCluster": [{}],
        "GetStats": [{"definition": name} for name in NAMES],
        "ListDefinitions": [{}, {"pageSize": 1}, {"pageSize": 2}, {"pageSize": 3}],
        "GetDefinition": [one | {"version": version} for one in by_name for version in [0, 9]],
        "GetInstance": by_id,
        "WaitInstance": [
            one | {"until": until}
            for one in by_id
            for until in [{"where": "true"}, {"state": "rail_bus"}]
        ],
        "ListInstances": crossed(
            filtered, [{}, {"pageSize": 1}, {"orderBy": "load", "pageSize": 2}]
        ),
        "CountInstances": [one | {"groupBy": key} for one in filtered for key in ["", "load"]],
        "WatchInstances": [
            one | {start: True, "stopWhenCaughtUp": True}
            for one in filtered
            for start in ["fromOldest", "withCurrent"]
        ],
        "ExportInstances": filtered,
        "ReadHistory": crossed(by_id, [{}, {"withInstance": True}, {"asScenario": True}]),
        "ExplainChange": [one | {"revision": revision} for one in by_id for revision in [0, 2]],
        "ListSubscriptions": [{}],
        "PullChanges": [{"subscription": name} for name in SUBSCRIPTIONS],
        "Backup": [{}],
        "AdvanceClock": [{"duration": "0s"}],
        "AcceptClock": [{}],
        # No later request starts this task, so it does not matter when a stream's end is noticed.
        "StreamTasks": crossed(
            [{"task": "Survey", "worker": "w", "concurrency": 100, "lease": "3600s"}],
            [{}, {"idPrefix": "eu/rail/"}, *creations[2:-1]],
        ),
        "PutSubscription": [
            {"subscription": {"name": f"new-{n}", **one}} for n, one in enumerate(settings)
        ],
        "SendEvent": [
            *crossed(by_id, [*pings, {"event": "work", "requestId": "first"}]),
            *crossed(
                [
                    {"instanceId": f"eu/roads/{n}", "createIfMissing": c}
                    for n, c in enumerate(creations)
                ],
                pings,
            ),
        ],
        "CreateInstance": [
            *(one | {"create": creations[0]} for one in by_id),
            *({"instanceId": f"eu/roads/new-{n}", "create": c} for n, c in enumerate(creations)),
        ],
        "BroadcastCommand": [
            one | {"command": {"event": {"name": "work"}}, "validateOnly": is_dry}
            for one in filtered
            for is_dry in [True, False]
        ]
        + [
            one | {"command": {"migrate": {}}, "validateOnly": True, "replay": "3600s"}
            for one in filtered
        ],
        "ApplyCommands": batches,
        "StreamCommands": batches,
        "ImportInstances": [{"snapshot": snapshot}],
        "PutDefinition": crossed(
            [source(name, "third") for name in NAMES[1:]],
            [{"validateOnly": True}, {}, {"canaryPercent": 50}],
        ),
        "FinishRollout": [
            one | {"verdict": f"VERDICT_{verdict}"}
            for one in by_name
            for verdict in ["PROMOTE", "ROLL_BACK"]
        ],
        "DeleteSubscription": [{"name": name} for name in SUBSCRIPTIONS],
        "DeleteDefinition": by_name,
    }


def steady(value: Any) -> Any:
    """Leaves out positions in the journal, and the order between instances, which varies."""
    if isinstance(value, list):
        return sorted(
            map(steady, value),
            key=lambda item: item.get("instanceId", "") if isinstance(item, dict) else "",
        )
    if not isinstance(value, dict):
        return value
    positions = {"resumeToken", "receipt", "journalBytes"}
    return {key: steady(item) for key, item in value.items() if key not in positions}


def ask(client: Client, method: str, request: Json) -> Json:
    def is_enough(message: Json) -> bool:
        """A stream of tasks has no end. It has a task for roads only if it has no filter."""
        return "tasks" in message or "idPrefix" in request or "definition" in request

    return dict(
        steady(client.call(method, request, is_enough if method == "StreamTasks" else None))
    )


def walk(client: Client, snapshot: str) -> list[tuple[str, Json, Json]]:
    """Gives each RPC's name, a request, and its answer."""
    by_method = requests(snapshot)
    assert set(by_method) == set(methods()), "every RPC must be walked"
    return [
        (method, request, ask(client, method, request))
        for method, some in by_method.items()
        for request in some
    ]


def traces_of_rail(request: Json, answer: Json) -> set[str]:
    """The words of the answer that are rail's, apart from those that the request itself has."""

    def words(message: Json) -> set[str]:
        text = " ".join(
            base64.urlsafe_b64decode(value + "==").decode("latin-1")
            if key in {"data", "snapshot", "nextPageToken"} and isinstance(value, str)
            else json.dumps(value)
            for key, value in message.items()
        )
        return set(re.findall(r"rail(?:[/_-][a-z]+)?|crossings", text))

    return words(answer) - words(request)


def belongings(rail: Client) -> list[Json]:
    """All that rail can see of its own."""
    everything = {"fromOldest": True, "stopWhenCaughtUp": True}
    return [
        steady(rail.do("WatchInstances", **everything)),
        *(steady(rail.do(f"List{what}")) for what in ["Instances", "Definitions", "Subscriptions"]),
        *(rail.do("ReadHistory", instanceId=one) for one in IDS[2:5]),
    ]
