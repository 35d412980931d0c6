"""What the scripted model proposes as lessons and as a voice."""

from statistics import median_low

from lastword.core.formatting import Json

_RULES = {
    "edited": "Answer the question before making a joke.",
    "hinted": "Keep to one short sentence when someone is annoyed.",
    "rejected": "Skip a post that leaves nothing to add.",
    "retracted": "Never tease someone about their own mistake.",
}


def lessons(corrections: list[Json]) -> Json:
    """Proposes one fixed rule for each kind of correction that it is shown."""
    cited = {rule: [each["id"] for each in corrections if each["kind"] == kind] for kind, rule in _RULES.items()}
    return {"lessons": [{"text": rule, "corrections": ids} for rule, ids in cited.items() if ids]}


def voice(posts: list[Json]) -> Json:
    """Gives the usual length of the posts, and the best liked as examples."""
    length = median_low(len(post["text"].split()) for post in posts)
    best = sorted(posts, key=lambda post: post["likes"], reverse=True)[:5]
    examples = "\n".join(f"Good: {' '.join(post['text'].split())}" for post in best)
    return {"voice": f"# Voice\n\nYou usually write about {length} words.\n\n## Examples\n\n{examples}"}
