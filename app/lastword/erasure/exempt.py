"""The text, array and JSON columns that erasure leaves alone, grouped by the reason. The others are in `places.py`."""

EXEMPT: dict[str, dict[str, list[str]]] = {
    "Ids and handles hold nobody's words, and the cap, opt-outs and tracking depend on them.": {
        "authors": ["id", "handle"],
        "posts": [
            *("id", "edit_of", "author_id", "conversation_id", "parent_id", "parent_author_id", "quoted_id"),
            *("tagged_ids", "unresolved"),
        ],
        "engagements": ["post_id", "target_id", "author_id", "conversation_id", "reply_id"],
        "muted_conversations": ["id"],
        "ledger": ["post_id"],
        "feed_posts": ["tweet_id", "username", "author_id"],
        "feed_people": ["username", "id"],
        "feed_lists": ["id"],
        "feed_members": ["list_id", "username", "author_id"],
        "scout_posts": ["id", "handle", "author_id", "parent_id", "parent_author_id"],
        "scout_scores": ["post_id"],
        "scout_dismissed": ["post_id"],
        "scout_interactions": ["post_id", "handle", "author_id"],
        "scout_last_list": ["post_ids"],
    },
    "Lastword chooses these values from its own fixed words, and adds only ids, counts and times.": {
        "posts": ["absence"],
        "engagements": ["source", "status", "reason", "stance", "cap", "approval", "history"],
        "barriers": ["side", "scope", "halt"],
        "ledger": ["purse", "item"],
        "spending": ["purse"],
        "alerts": ["key"],
        "briefed_posts": ["section"],
    },
    "These are messages about the service's own work, or a provider's error. They quote no post.": {
        "barriers": ["detail"],
        "alerts": ["message"],
        "scout_log": ["stage", "message"],
    },
    "These are the service's own settings and credentials, and its positions in X's pages.": {
        "state": ["key", "value"],
        "feed_people": ["newest_id", "page_token", "top_id"],
        "feed_lists": ["newest_id", "page_token", "top_id"],
        "scout_cursors": ["cursor"],
    },
    "A digest cannot be turned back into what it was made from.": {
        "sign_ins": ["digest"],
        "briefed_posts": ["digests"],
        "scout_plans": ["agenda"],
        "scout_scores": ["agenda"],
    },
    "The operator wrote these, or the model made them from the operator's agenda alone.": {
        "scout_posts": ["queries"],
        "scout_cursors": ["query"],
        "scout_plans": ["queries"],
        "scout_last_list": ["agenda", "queries"],
        "scout_interactions": ["reply", "reply_url"],
    },
    "The operator asks for a tracked list by its title, and `lastword untrack` removes it.": {
        "feed_lists": ["file_id", "name", "description"],
    },
}
