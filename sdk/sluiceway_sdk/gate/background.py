"""Detects an agent's threads and processes that are still running after it has answered."""

import concurrent.futures.thread
import os
import queue
import selectors
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Callable, Collection
from types import FrameType
from typing import BinaryIO

POLL_INTERVAL_SECONDS = 0.05
_BLOCKING_MODULE_FILES = {
    module.__file__ for module in (threading, selectors, concurrent.futures.thread)
}
_LIBRARY_PATHS = (sysconfig.get_path("stdlib"), "site-packages", "dist-packages")


class RunnerThread(threading.Thread):
    """A thread started by the gate runner, not by the agent."""


def find_busy_threads(initial_threads: Collection[threading.Thread]) -> list[threading.Thread]:
    """Return the agent's threads that are not idle and not in `initial_threads`."""
    frames = sys._current_frames()
    return [
        thread
        for thread in threading.enumerate()
        if thread not in initial_threads
        and not isinstance(thread, RunnerThread)
        and (frame := frames.get(thread.ident or 0))
        and (isinstance(thread, threading.Timer) or not _is_idle(frame))
    ]


def _is_idle(innermost_frame: FrameType) -> bool:
    """Return whether a thread is blocked on a queue, or with only library code on its stack.

    The latter is the state of an idle thread pool worker.
    """
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(innermost_frame)]
    only_libraries = all(any(path in file for path in _LIBRARY_PATHS) for file in files)
    return files[0] in _BLOCKING_MODULE_FILES and (only_libraries or queue.__file__ in files)


class ProcessTracker:
    """Tracks commands and their child processes through a lock on an inherited file.

    A process group would not work: in a container that reaps no orphans, it never becomes empty.
    """

    def __init__(self) -> None:
        self._descriptors: list[int] = []
        self._lock = threading.Lock()

    def track_command(self, inherited_file: BinaryIO) -> None:
        self.count_running()
        _try_lock(inherited_file.fileno())
        with self._lock:
            self._descriptors.append(os.open(inherited_file.name, os.O_RDONLY))

    def count_running(self) -> int:
        """Return the number of commands that still have a running process."""
        with self._lock:
            for descriptor in list(filter(_try_lock, self._descriptors)):
                self._descriptors.remove(descriptor)
                os.close(descriptor)
            return len(self._descriptors)


def _try_lock(descriptor: int) -> bool:
    import fcntl  # Not available on Windows, where function and HTTP agents must still work.

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def wait_for_background_work(list_work: Callable[[], list[str]], timeout: float) -> list[str]:
    """Poll `list_work` until it is empty or `timeout` seconds pass, and return its last result."""
    deadline = time.monotonic() + timeout
    while True:
        # Poll twice: work that moves between threads is briefly visible in neither.
        remaining_work = list_work()
        time.sleep(POLL_INTERVAL_SECONDS)
        remaining_work = remaining_work or list_work()
        if not remaining_work or time.monotonic() > deadline:
            return remaining_work
