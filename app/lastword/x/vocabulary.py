"""X has renamed the parameters of its reads, and may refuse either set of names. Queries are written in the old one."""

from dataclasses import dataclass, replace

from lastword.core.failures import Refused

USER_FIELDS = ("affiliation", "protected")
"""The affiliation holds the Automated label. If X refuses these, they are given up in this order."""
_NEW_EXPANSIONS = {
    "author_id": "author_id",
    "in_reply_to_user_id": "in_reply_to_user_id",
    "referenced_tweets": "referenced_posts",
}
"""The old fields that the new vocabulary gives only as expansions."""


@dataclass(frozen=True, slots=True)
class Vocabulary:
    new_names: bool = False
    user_fields: tuple[str, ...] = USER_FIELDS
    """The fields of a user that X lets this app ask for."""

    def translate(self, params: dict[str, str]) -> dict[str, str]:
        sent = dict(params)
        reads_users = sent.pop("user.fields", None) is not None
        if self.new_names and "tweet.fields" in sent:
            fields = sent.pop("tweet.fields").replace("note_tweet", "note_post").split(",")
            sent["post.fields"] = ",".join(name for name in fields if name not in _NEW_EXPANSIONS)
            renamed = [_NEW_EXPANSIONS[name] for name in fields if name in _NEW_EXPANSIONS]
            unchanged = [name for name in sent.get("expansions", "").split(",") if name.startswith("attachments.")]
            if expansions := ",".join(renamed + unchanged):
                sent["expansions"] = expansions
                reads_users = True
        if reads_users and self.user_fields:
            sent["user.fields"] = ",".join(self.user_fields)
        return sent

    def instead(self, refusal: Refused) -> "Vocabulary":
        """The vocabulary to try next. It is this same one if the refusal names none of its parameters."""
        said = refusal.body if refusal.status == 400 else ""
        if self.user_fields and any(name in said for name in ("user.fields", *self.user_fields)):
            return replace(self, user_fields=self.user_fields[1:])
        if any(name in said for name in ("tweet.fields", "post.fields", "expansions", "referenced_")):
            return replace(self, new_names=not self.new_names)
        return self
