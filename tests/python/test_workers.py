"""The local pool: order, limits and confinement."""

import socket
from pathlib import Path

import pytest
from jumar._workers import Task, confinement, open_pool


@pytest.fixture(scope="module")
def pool():
    with pytest.MonkeyPatch.context() as patch, open_pool(workers=1) as opened:
        patch.setenv("PYTHONPATH", str(Path(__file__).parent))
        patch.setenv("LLM_API_KEY", "secret")
        yield opened


def test_results_come_in_order(pool):
    assert [it.value for it in pool.run(Task("tasks:square", n) for n in range(6))] == [0, 1, 4, 9, 16, 25]


@pytest.mark.parametrize(
    ("task", "words"),
    [
        (Task("tasks:misbehave", "abort"), "killed by SIGABRT"),
        (Task("tasks:misbehave", "exit"), "ended without a result"),
        (Task("tasks:misbehave", "raise"), "raised KeyError: 'lost'"),
        (Task("tasks:misbehave", "sleep", seconds=0.2), "did not end in 0.2 s"),
        (Task("tasks:misbehave", "hoard", memory_bytes=1 << 29), "more than 0.5 GiB"),
        (Task("absent:function", 0), "cannot load absent:function"),
        (Task("tasks:kill_the_worker", 0), "worker died"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_task_that_fails_is_explained_and_the_next_one_runs(pool, task, words):
    failed, following = pool.run([task, Task("tasks:square", 3)])
    assert (words in failed.failure, following.value) == (True, 9), failed


def test_no_process_outlives_its_task(pool):
    assert [it.value for it in pool.run([Task("tasks:leave_a_daemon", 0), Task("tasks:siblings", 0)])] == [None, 0]


def test_a_confined_task_has_no_secret_no_file_and_no_network(pool, tmp_path):
    (tmp_path / "private").write_text("mine")
    with socket.create_server(("127.0.0.1", 0)) as server:
        given = {"file": str(tmp_path / "private"), "port": server.getsockname()[1]}
        free, confined = pool.run(Task("tasks:look_around", given, confined=it) for it in (False, True))
    assert (set(free.value.values()), confined.value.pop("secret")) == ({True}, False)
    assert set(confined.value.values()) == {not confinement.wrapper()}
