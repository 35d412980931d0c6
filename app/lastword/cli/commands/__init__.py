"""Every command, by its panel in `lastword --help`. A command's module is imported only when it is run."""

from lastword.cli.loader import Command, Group

PANELS: dict[str, dict[str, Command | Group]] = {
    "Try": {
        "demo": Command(
            "demo:demo",
            "Run the real service against a pretend X, with no keys, and play a short story.",
            runs_until_stopped=True,
            refuses_account=True,
        ),
        "sandbox": Command(
            "sandbox:sandbox",
            "Run the pretend X and model alone, to rehearse going live.",
            runs_until_stopped=True,
            refuses_account=True,
        ),
    },
    "Voice": {
        "try": Command(
            "try_:try_",
            "Talk to the bot in the terminal, through the real cap, writer and guards. Needs only a model.",
        ),
        "eval": Command("eval_:eval_", "Run a file of cases through the model, and report how the voice did."),
        "rehearse": Command("rehearse:rehearse", "See what the bot would have said to past mentions. Posts nothing."),
        "facts": Command("facts:facts", "List what the facts folder holds, or show the passages that a question gets."),
        "case": Command("case:case", "Print an engagement as a case for eval. Append it to your file with >>."),
        "voice": Group(
            "Make the bot sound like you.",
            {
                "learn": Command(
                    "voice:learn", "Propose a voice.md from the public posts in X's archive of your account."
                )
            },
        ),
        "learn": Command("learn:learn", "Propose lessons from your corrections, and accept, rewrite or drop each."),
        "compose": Command(
            "compose:compose", "Draft standalone posts in the bot's voice. One is posted only if you confirm it."
        ),
    },
    "Go live": {
        "init": Command(
            "init:init", "Set up the keys, a help site, a voice, a rehearsal and review mode. Safe to repeat."
        ),
        "doctor": Command(
            "doctor:doctor", "Check each link from X to the model, and give the fix for any that fails. Posts nothing."
        ),
        "auth": Group(
            "Sign in to X with OAuth 2.0.",
            {
                "login": Command(
                    "auth:login",
                    "Sign in as the bot's account. With no browser here, paste the address that X redirects to.",
                ),
                "status": Command(
                    "auth:status", "Show the stored sign-in, without asking X. Exits 1 if there is none."
                ),
                "logout": Command("auth:logout", "Revoke the sign-in at X, and forget it."),
            },
        ),
        "webhook": Group(
            "Register, check or remove X's webhook.",
            {
                "register": Command(
                    "webhook:register",
                    "Make the webhook and its subscriptions. Safe to repeat. The service must be up.",
                ),
                "status": Command(
                    "webhook:status", "Show the webhook and its subscriptions. Exits 1 unless all is well."
                ),
                "remove": Command("webhook:remove", "Remove the webhook and its subscriptions.", refuses_account=True),
                "prune": Command("webhook:prune", "Remove the subscriptions of accounts whose folders are gone."),
            },
        ),
    },
    "Run": {
        "serve": Command(
            "serve:serve",
            "Run the webhook, the console, the API and a worker. Migrates first.",
            runs_until_stopped=True,
            refuses_account=True,
        ),
        "worker": Command(
            "serve:worker", "Run one more worker, with no HTTP.", runs_until_stopped=True, refuses_account=True
        ),
        "migrate": Command("migrate:migrate", "Bring the database up to date."),
        "plugins": Command("plugins:plugins", "Load the plugins, and list each with its hooks."),
        "token": Command("token:token", "Show the operator's token, which opens the console and the API."),
    },
    "Operate": {
        "skipped": Command("mentions:skipped", "List the mentions that got no reply, and why."),
        "show": Command("mentions:show", "Show one mention: its thread, drafts, history and cost."),
        "reply": Command("reply:reply", "Send your own reply to a mention, or approve its draft."),
        "reject": Command("drafts:reject", "Decide that a waiting, held or failed mention gets no reply."),
        "redraft": Command("drafts:redraft", "Have a new draft written for a mention. It is held, not sent."),
        "retract": Command("retract:retract", "Delete the reply to a mention on X. Give a text to replace it."),
        "hand-back": Command("authors:hand_back", "Let the bot answer an author who is with a person again."),
        "prioritize": Command("authors:prioritize", "Put an author's mentions ahead of other people's."),
        "block": Command("authors:block", "Stop answering an author. They are not blocked on X."),
        "unblock": Command("authors:unblock", "Undo a block."),
        "mute": Command("conversations:mute", "Stop answering in the conversation that a mention is in."),
        "unmute": Command("conversations:unmute", "Undo a mute."),
        "post": Command("compose:post", "Post words of your own, now or at a time."),
        "notice": Command("notice:notice", "Tell the bot what is happening now, or list, change or end a notice."),
        "status": Command("status:status", "Show how the bot is doing."),
        "report": Command(
            "report:report", "Show how the replies were received, what became of the drafts, and the cost."
        ),
        "gaps": Command("gaps:gaps", "List what the bot could not answer, most asked first."),
        "set": Command("set_:set_", "Change the mode or the daily budget, in every process.", takes_numbers=True),
        "pause": Command("status:pause", "Stop drafting and posting, in every process. Mentions wait."),
        "resume": Command("status:resume", "Undo a pause, and retry whatever was halted."),
        "forget": Command(
            "forget:forget", "Erase one person's text, in every account. Their opt-out stays.", refuses_account=True
        ),
        "rename": Command(
            "rename:rename", "Keep a further account's data after its handle changes.", refuses_account=True
        ),
    },
    "Companions": {
        "briefing": Command(
            "assistant:briefing", "What's new: mentions, bookmarks, notable posts and what needs you. Needs no model."
        ),
        "ask": Command("assistant:ask_", "Ask about the account."),
        "mcp": Command("mcp:mcp", "Serve the assistant's tools to an MCP client, over stdio."),
        "track": Command("assistant:track", "Add a person or a list to the feed, and show what is tracked."),
        "untrack": Command(
            "assistant:untrack", "Take a person or a list out of the feed, with the posts synced for it."
        ),
        "scout": Command(
            "scout:scout",
            "Find threads worth a reply from you. Drafts nothing and posts nothing. Ctrl-C stops the run.",
        ),
    },
}
