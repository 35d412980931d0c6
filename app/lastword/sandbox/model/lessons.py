"""What the scripted model proposes as lessons: one fixed rule for each kind of correction that it is shown."""

from lastword.sandbox.x.shapes import Json

_RULES = {
    "edited": "Answer the question before making a joke.",
    "hinted": "Keep to one short sentence when someone is annoyed.",
    "rejected": "Skip a post that leaves nothing to add.",
    "retracted": "Never tease someone about their own mistake.",
}


def propose(corrections: list[Json]) -> Json:
    cited = {rule: [each["id"] for each in corrections if each["kind"] == kind] for kind, rule in _RULES.items()}
    return {"lessons": [{"text": rule, "corrections": ids} for rule, ids in cited.items() if ids]}
