import pytest

from benchmarks import chaos


@pytest.mark.storm
async def test_a_short_storm_breaks_no_promise(tmp_path):
    counts, broken = await chaos.run(seed=1, mentions=150, folder=tmp_path)
    assert broken == []
    assert counts["kill -9"]
    assert counts["replied"]
    assert all(counts[f"replies of @{handle}"] for handle in ("lastword", "account2", "account3"))
    assert counts["posts that spoke to several accounts"]
    assert counts["our accounts tagged each other"]
    assert counts["streamed in a burst"]
    assert counts["holds checked for an alert"]
    assert counts["checker garbage"]
    assert counts["checker_held"]
    assert counts["retracted"] or counts["replacements posted"]
    assert counts["notices opened and ended"]
    assert counts["replies that passed on a notice"]
