"""`put --watch` follows files however an editor saves them."""

import os
import re
import signal

import pytest

from harness import wait_for

COUNTER = "{id: counter, context: {n: 0}, initial: a, states: {a: {on: {add: {do: n += STEP}}}}}"


def counter(step):
    return COUNTER.replace("STEP", str(step))


def in_place(path, text):
    path.write_text(text)


def by_renaming_over_it(path, text):
    """With the old time, as `cp -p` and rsync leave it."""
    old, draft = path.stat(), path.with_suffix(".tmp")
    draft.write_text(text)
    os.utime(draft, ns=(old.st_atime_ns, old.st_mtime_ns))
    draft.rename(path)


def by_moving_it_away_first(path, text):
    path.rename(path.with_suffix(".bak"))
    path.write_text(text)


def by_changing_a_link(path, text):
    target, link = path.with_name(f"target-{abs(hash(text))}"), path.with_suffix(".link")
    target.write_text(text)
    link.symlink_to(target)
    link.rename(path)


def as_notepad_does(path, text):
    by_renaming_over_it(path, "\ufeff" + text + "\r\n")


@pytest.fixture
def hive(start_server, tmp_path):
    return start_server(store=tmp_path / "store")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "counter.yaml").write_text(counter(1))
    return tmp_path / "counter.yaml"


def start_watching(hive, *arguments):
    watch = hive.spawn_cli("put", *arguments, "--watch", "--migrate")
    watch.await_log("waiting for a save")
    return watch


def await_version(hive, instance, version):
    wait_for(lambda: hive.cli_json("get", instance)["version"] == version, f"version {version}")


@pytest.mark.parametrize(
    "save",
    [in_place, by_renaming_over_it, by_moving_it_away_first, by_changing_a_link, as_notepad_does],
)
def test_each_save_reaches_a_running_instance(hive, file, save):
    watch = start_watching(hive, file)
    hive.cli("send", "c", "add", "--create-if-missing", "counter")
    for step in [2, 3]:
        save(file, counter(step))
        await_version(hive, "c", step)
        hive.cli("send", "c", "add")
    assert hive.cli_json("get", "c")["variables"] == {"n": 6}
    wait_for(lambda: "counter v3" in watch.stdout, "the output")
    assert watch.stop(signal.SIGINT) == 0


def test_it_outlasts_a_mistake_a_missing_file_a_refusal_and_the_server(hive, file):
    watch = start_watching(hive, file, "--timeout", "5s")
    hive.cli("create", "counter", "c")
    by_renaming_over_it(file, counter("nonsense"))
    watch.await_log(r"(?s)counter.yaml:1:\d+: .*nonsense.*nothing was stored")
    file.unlink()
    watch.await_log("No such file")
    in_place(file, counter(2).replace(" a,", " b,").replace("{a:", "{b:"))
    watch.await_log("1 refused")
    assert hive.cli_json("get", "c")["version"] == 1

    hive.process.kill()
    by_renaming_over_it(file, counter(3))
    watch.await_log(re.escape(hive.address))
    hive.start()
    await_version(hive, "c", 3)


def test_it_follows_the_other_files_even_one_that_is_named_before_it_exists(hive, tmp_path):
    main, shared, bindings = (tmp_path / name for name in ["main.yaml", "shared.yaml", "with.yaml"])
    main.write_text("initial: a\nstates: {a: {entry: ring}}\n")
    bindings.write_text("guards: {ready: 'true'}")
    watch = start_watching(hive, main, "--with", bindings)
    hive.cli("create", "main", "m")
    by_renaming_over_it(bindings, "guards: {ready: 'false'}")
    await_version(hive, "m", 2)

    by_renaming_over_it(main, main.read_text() + "imports: [shared.yaml]")
    watch.await_log(r"(?s)shared.yaml.*nothing was stored")
    in_place(shared, "guards: {late: 'true'}")
    await_version(hive, "m", 3)
    by_renaming_over_it(shared, "guards: {late: 'false'}")
    await_version(hive, "m", 4)


def test_what_no_save_could_mend_ends_it_at_once(hive, file, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in hive.cli("put", tmp_path / "pipe", "--watch", code=1).stderr
    assert "typo.yaml" in hive.cli("put", tmp_path / "typo.yaml", "--watch", code=1).stderr
    hive.process.stop()
    assert hive.address in hive.cli("put", file, "--watch", code=1).stderr
