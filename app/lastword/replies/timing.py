"""How long things wait, in seconds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    post_deadline: float = 15
    """The time allowed for the whole request that posts a reply."""
    settle: float = 5
    """How long after a request has ended X's timeline is trusted to show its reply."""
    first_retry: float = 1
    last_retry: float = 40
    tick: float = 1
    """How often the queue is checked for mentions whose wait has ended."""
    outage: float = 60
    """How long a fault lasts before it gets an alert."""
    heartbeat: float = 2
    presumed_dead: float = 10
    """After this long without a heartbeat, a worker's jobs go to other workers."""
    grace: float = 18
    """The time for work in flight after SIGTERM. It is above `post_deadline` and below fly.toml's kill_timeout."""

    def backoff(self, setbacks: int) -> float:
        return min(self.first_retry * 2.0 ** min(setbacks, 20), self.last_retry)
