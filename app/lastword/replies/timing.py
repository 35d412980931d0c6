"""How long things wait, in seconds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    post_deadline: float = 15
    """For the whole request that posts a reply."""
    settle: float = 5
    """From the end of a doubtful request until X's timeline is trusted to show its reply."""
    first_retry: float = 1
    last_retry: float = 40
    tick: float = 1
    """Between looks for mentions whose wait has ended."""
    heartbeat: float = 2
    presumed_dead: float = 10
    """Without a heartbeat, after which a worker's jobs go to others."""
    grace: float = 18
    """For work in flight after SIGTERM. Longer than `post_deadline`, shorter than fly.toml's kill_timeout."""

    def backoff(self, setbacks: int) -> float:
        return min(self.first_retry * 2.0 ** min(setbacks, 20), self.last_retry)
