"""Worker processes: crashes, hangs, Ctrl-C and what a terminal sees."""

import os
import pty
import signal
import time

import pytest
from harness import CLCC, kernel, wait_until


def write_endless(world, name):
    """Forty small headers that keep a preprocessor busy for 2^40 steps."""
    for i in range(40):
        world.write(f"h{i}.h", f'#include "h{i + 1}.h"\n' * 2)
    world.write("h40.h", "")
    world.write(name, kernel(1, '#include "h0.h"\n'))


def test_a_crash_or_a_hang_fails_one_file(quick):
    quick.write("crash.cl", "#pragma clang __debug crash\n")
    write_endless(quick, "hang.cl")
    quick.write("good.cl", kernel())
    crash, hang, good = quick.json("build", "crash.cl", "hang.cl", "good.cl", "-j1", "--timeout=4", status=1)["results"]
    assert crash["status"] == "failed" and "the driver crashed" in crash["note"]
    assert hang["status"] == "failed" and "stopped after 4 s" in hang["note"]
    assert good["status"] == "built"
    assert quick.workers() == list((quick.root / "tmp").iterdir()) == []


def test_a_pause_does_not_count_toward_the_time_limit(quick):
    """Ctrl-Z or `docker pause` may last longer than the limit. The job must still get the rest of its time."""
    write_endless(quick, "hang.cl")
    with quick.start(CLCC, "build", "hang.cl", "--timeout=5") as process:
        wait_until(lambda: len(quick.workers()) == 2)
        everyone = [process.pid, *quick.workers()]
        for number, seconds in (signal.SIGSTOP, 5), (signal.SIGCONT, 1):
            for each in everyone:
                os.kill(each, number)
            time.sleep(seconds)
        assert process.poll() is None
        assert "stopped after 5 s" in "".join(process.communicate(timeout=60))


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interruption_stops_the_workers_and_keeps_what_is_finished(quick, number, status):
    quick.write("good.cl", kernel())
    write_endless(quick, "hang.cl")
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with quick.start(CLCC, "build", "good.cl", "hang.cl", "-j2", preexec_fn=restore) as process:
        assert process.stdout.readline().startswith("built")
        process.send_signal(number)
        assert process.wait(60) == status
    wait_until(lambda: not quick.workers())
    assert quick.statuses("good.cl") == ["cached"]
    assert number == signal.SIGKILL or list((quick.root / "tmp").iterdir()) == []


def test_no_worker_starts_when_all_is_cached(quick):
    quick.write("a.cl", kernel())
    assert "clcache-worker" in quick.started(CLCC, "build", "a.cl")
    assert quick.started(CLCC, "build", "a.cl") == ["clcc"]


def on_terminal(world, **env):
    ours, theirs = pty.openpty()
    world.run(CLCC, "build", "a.cl", "--force", env={"TERM": "xterm"} | env, stdout=theirs, stderr=theirs)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as screen:
        return screen.read(65536).decode()


def test_colour_and_the_bar_appear_only_on_a_terminal(quick):
    quick.write("a.cl", kernel(1, "#warning mind\n"))
    assert "\033[1;35mwarning" in on_terminal(quick)
    colourless = on_terminal(quick, NO_COLOR="1")
    assert "] 0/1 " in colourless and "\033[1" not in colourless
    piped = quick.clcc("build", "a.cl", "--force", env={"TERM": "xterm"})
    assert "\033" not in piped.stdout + piped.stderr
