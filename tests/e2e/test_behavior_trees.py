"""Behavior trees through the built programs: files on disk, workers, restarts and real trees."""

import json
import re
import subprocess
import sys

import pytest

from harness import BIN, EXAMPLES, ROOT, json_lines, run, wait_for

REAL = ROOT.parent / "shared" / "cases" / "real" / "trees"
NAV2_MODELS = REAL / "navigation2" / "nav2_tree_nodes.xml"


def needs_real_trees(test):
    skip = pytest.mark.skipif(not REAL.is_dir(), reason="there is no ../shared/cases")
    return pytest.mark.outside_cases(skip(test))


def pending(instance):
    return [task["name"] for task in instance.get("tasks", [])]


def work_through(tree, bindings):
    """Lets each task succeed, for 40 ticks at most. Gives the status, and the tasks' names."""
    flags = [tree, "--with", bindings, "--json"]
    needs = json.loads(run(BIN / "statehive", "validate", *flags).stdout)["expects"]
    inputs = [need["name"] for need in needs if need["kind"] == "input"]
    variables = json.dumps({name: name.startswith("IsWithin") for name in inputs})
    command = [BIN / "statehive", "run", *flags, "--vars", variables]
    done = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as cli:

        def do(line):
            print(line, file=cli.stdin, flush=True)
            return json.loads(cli.stdout.readline())["instance"]

        cli.stdout.readline()
        for _ in range(40):
            instance = do("tick")
            for task in pending(instance):
                do(f"complete {task} success")
                done.append(task)
    return instance["status"], done


def test_the_ball_robots_worker_goes_back_for_the_ball(start_server, spawn, stubs):
    folder = EXAMPLES / "ball-robot"
    server = start_server(definitions=folder, clock="manual")
    server.cli("create", "ball-robot", "robot")
    command = [sys.executable, folder / "body.py", "robot", "--server", server.address]
    worker = spawn(*command, "--seconds", 0, PYTHONPATH=str(stubs))

    def step():
        """Ticks, waits for the worker to do the task that starts, and gives its name."""
        server.cli("advance", "20ms")
        wait_for(lambda: not pending(server.cli_json("get", "robot")), "the worker")
        return server.cli_json("get", "robot").get("states", [None])[0]

    fetch = ["FindBall", "ApproachBall", "GraspBall"]
    assert [step() for _ in fetch] == fetch
    server.cli("send", "robot", "ball-taken")
    rest = [*fetch, "ApproachBasket", "PlaceBall", None]
    assert [step() for _ in rest] == rest
    assert worker.wait() == 0
    assert worker.stdout.endswith("start PlaceBall\nRUN_STATUS_SUCCEEDED\n")


@pytest.mark.parametrize("preloaded", [True, False])
def test_the_courier_and_its_included_files_survive_a_crash(start_server, tmp_path, preloaded):
    folder = EXAMPLES / "courier"
    flags = {"definitions": folder} if preloaded else {}
    server = start_server(clock="manual", store=tmp_path / "store", **flags)
    if not preloaded:
        server.cli("put", folder / "courier.yaml")
    server.cli("create", "courier", "c")
    server.cli("send", "c", "order", '{"room": 12}')

    def after(duration):
        server.cli("advance", duration)
        server.crash_and_restart()
        return server.cli_json("get", "c")

    assert after("1s")["tasks"][0]["input"] == {"goal": 12}
    server.cli("complete", "c", "DriveTo", "failure")
    assert pending(after("1s")) == ["Honk"]
    server.cli("complete", "c", "Honk", "success")
    assert pending(after("2s")) == []
    assert pending(after("2s")) == ["DriveTo"]
    server.cli("send", "c", "recall")
    assert pending(after("1s")) == []


def test_a_trees_leaves_and_blackboard_are_stored_and_filtered(start_server, tmp_path):
    server = start_server(clock="manual", store=tmp_path / "store")
    server.cli("put", EXAMPLES / "courier" / "deliver.xml")
    server.cli("create", "deliver", "d", "--vars", '{"destination": 3, "note": "fragile"}')
    server.cli("advance", "1s")
    server.crash_and_restart()
    assert server.count("--state", "DriveTo", "--where", "destination == 3") == 1
    assert server.cli_json("get", "d")["variables"] == {"destination": 3, "note": "fragile"}


def test_a_missing_include_is_an_error_where_it_is_named(tmp_path):
    tree = tmp_path / "tree.xml"
    tree.write_text('<root>\n<include path="gone.xml"/></root>')
    result = run(BIN / "statehive", "validate", tree, code=1)
    assert f'{tree}:2:1: no file "{tmp_path}/gone.xml"' in result.stderr


@needs_real_trees
def test_real_trees_load_or_name_the_node_of_their_own_that_they_need():
    trees = sorted(set(REAL.rglob("*.xml")) - {NAV2_MODELS})
    unknown = set()
    for tree in trees:
        result = run(BIN / "statehive", "validate", tree, "--with", NAV2_MODELS, code=None)
        for line in result.stderr.splitlines() if result.returncode else []:
            refusal = re.search(r'no control or decorator "(\w+)"|name the main tree', line)
            assert refusal, line
            unknown.add(refusal[1])
    assert len(trees) > 30
    assert unknown - {None} == {"TickAfterTimeout"}


@needs_real_trees
@pytest.mark.parametrize(
    "bindings", [NAV2_MODELS, EXAMPLES / "nav2" / "bindings.yaml"], ids=["model", "example"]
)
def test_each_of_nav2s_trees_reaches_its_goal_when_every_task_succeeds(bindings):
    trees = sorted((REAL / "navigation2").rglob("behavior_trees/*.xml"))
    assert len(trees) > 10
    for tree in trees:
        status, done = work_through(tree, bindings)
        if tree.stem == "follow_point":  # It follows until it is cancelled.
            assert status == "RUN_STATUS_RUNNING"
            assert done.count("FollowPath") > 1
        else:
            assert status == "RUN_STATUS_SUCCEEDED", (tree.stem, done)


@needs_real_trees
def test_nav2_runs_through_a_failure_a_recovery_and_success():
    (tree,) = REAL.rglob("navigate_to_pose_w_replanning_and_recovery.xml")
    variables = {
        "goal": "kitchen",
        "IsGoalNearby": False,
        "GlobalUpdatedGoal": False,
        "GoalUpdated": False,
        "WouldAPlannerRecoveryHelp": False,
        "WouldAControllerRecoveryHelp": True,
    }
    selectors = ["ProgressChecker", "GoalChecker", "PathHandler", "Controller", "Planner"]
    plan = [f"{name}Selector success" for name in selectors]
    plan.append('ComputePathToPose success {"path": [1, 2]}')
    clear = "ClearEntireCostmap success"
    stuck = 'FollowPath failure {"error_code_id": 105}'
    work = [*plan, stuck, clear, stuck, clear, clear, *plan, "FollowPath success"]
    script = "tick\n" + "".join(f"complete {task}\ntick\n" for task in work)
    flags = ["--with", NAV2_MODELS, "--vars", json.dumps(variables), "--json"]
    lines = json_lines(run(BIN / "statehive", "run", tree, *flags, stdin=script).stdout)

    ticks = [line["instance"] for line in lines[1::2]]
    assert [pending(instance) for instance in ticks[:-1]] == [[task.split()[0]] for task in work]
    assert ticks[len(plan)]["tasks"][0]["input"] == {"path": [1, 2]}
    assert ticks[len(plan) + 3]["states"] == ["ClearLocalCostmap-Subtree"]
    assert ticks[-1]["variables"]["follow_path_error_code"] == 105
    assert ticks[-1]["status"] == "RUN_STATUS_SUCCEEDED"
