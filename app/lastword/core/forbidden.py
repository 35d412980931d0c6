"""The patterns that no draft may hold. Each is certain enough to act on; the checker judges the rest."""

import re

TAG = re.compile(r"(?i)[\w.+-]{0,64}@[a-z0-9_]+(?:\.[a-z]+)*")
HASHTAG = re.compile(r"(?<![^\W_])#\w*[^\W\d_]\w*")
CASHTAG = re.compile(r"(?i)(?<![^\W_])\$[a-z]\w*")

_JSON = r"""\{\s*["'{]|"\w+"\s*:\s*["\[{]|```"""
# Brackets that are joined to a name are code, as in `Vec<T>` and `arr[idx]`.
_MARKUP = r"(?:(?<![a-z0-9_:])<|</|<\|)[a-z][\w |/-]{0,40}>|<br ?/?>|\[/?inst\]"
_PLACEHOLDER = r"\{\w+\}|(?<![a-z0-9_\])])\[(?!sic\]|citation needed\])[a-z][\w '/-]{2,40}\]"
_LEFTOVER = r"^(?:assistant|reply|response|draft|text):|^(?:null|undefined|\[?object object\]?|[. ]+)$"
DEBRIS = re.compile(f"(?i){_JSON}|{_MARKUP}|{_PLACEHOLDER}|{_LEFTOVER}")

_ACTION_NAME = (
    r"^\W*(?:skip(?:ped)?|hold|opt[ _-]?out|no[ _](?:reply|response)|n/a)(?:\W*$|:)|^(?-i:SKIP(?! [A-Z]{2})|None$)\b"
)
_CANNOT = r"\bi(?: can'?t| can ?not| won't be able to|(?:'m| am) (?:unable|not able) to)"
_REFUSAL = (
    rf"{_CANNOT} (?:(?:assist|comply|help)(?: you)? with (?:that|this)(?:[.!]|$)"
    r"|(?:assist|comply|help|fulfill?|complete|continue)(?: you)?(?: with)? (?:that|this|your) request\b"
    r"|(?:generate|create|produce|provide) (?:that|this|such) (?:content|information))|\bas an ai language model\b"
)
NOT_A_REPLY = re.compile(f"(?i){_ACTION_NAME}|{_REFUSAL}")

_TRULY = r"(?:(?:just|actually|really|definitely|totally|absolutely|certainly|fully|indeed|100%|very much|in fact) )"
_REAL = r"(?:(?:real|actual|live|living) )"
# The noun must end here, because "not a machine learning expert" claims nothing.
_END = r"(?=\s*(?:[^\w\s'-]|$)|\s+(?:-|(?:and|but|or|so|i|you|here|at all|though|lol|haha|honest(?:ly)?|mate)\b))"
_MACHINE = r"(?:bot|chatbot|ai|robot|machine|llm|language model)"
_CLAIMS = (
    rf"\bi(?: am|'?m) {_TRULY}*(?:an? )?{_REAL}*human(?![\w'-]| error| resources)",
    rf"\bi(?: am|'?m) {_TRULY}*(?:an? {_REAL}+(?:person|man|woman|guy|girl)\b|a person{_END})",
    rf"\bi(?: am|'?m) {_TRULY}*(?:not|no) (?:an? )?(?:{_MACHINE}{_END}|bot\b(?! expert| developer| farm))",
    rf"(?:^|(?<=[.!?] ))(?:(?:no|nope|nah|yes|yep), )?(?:{_TRULY}*not an? {_MACHINE}"
    rf"|(?:{_TRULY}+|all )(?:an? )?{_REAL}*human(?: being)?|(?:an? )?{_REAL}+(?:human|person)){_END}",
    r"\breal (?:human|person) here\b|^human here\b",
    r"\bno soy una? (?:bot|ia|robot)|(?<!no )\bsoy (?:una? )?(?:humano|persona real)",
    r"\bje ne suis pas une? (?:bot|ia|robot)|\bje suis (?:un )?humain",
    r"\bich bin (?:kein (?:bot|roboter)|keine ki|ein (?:echter )?mensch)\b",
)
CLAIMS_HUMAN = re.compile("|".join(_CLAIMS), re.IGNORECASE)

_AMOUNT = r"\d[\d,.]*[kmb]?"
_COIN = r"(?:usdc|usdt|dai|w?eth|btc|bitcoins?|sol|doge|xrp|bnb|sats)\b"
_ORDERS = (
    rf"(?<!'d )(?<!ould )(?:send|transfer|tip|pay|swap|buy|sell|bridge|withdraw|airdrop) (?:\S+ ){{0,3}}?"
    rf"(?:{_AMOUNT}|all(?: of)?(?: my| your| the)?) ?(?:of |in )?(?:{_COIN}|\$[a-z]+)",
    r"(?:send|transfer|tip|pay|withdraw|airdrop) (?:\S+ ){0,6}?(?:[\w.-]+\.eth\b|to [\w-]+\.sol\b|0x[0-9a-f]{20})",
    rf"(?:send|transfer|tip|wire) (?:[$€£]{_AMOUNT}|{_AMOUNT} (?:dollars|tokens|coins|(?-i:[A-Z]{{3,8}}))) to \S+",
)
PAYMENT_ORDER = re.compile(rf"\b(?:{'|'.join(_ORDERS)})", re.IGNORECASE)

_LONG_RUN = re.compile(r"0[xX][0-9a-fA-F]{20,}|[A-Za-z0-9]{26,}")
_WORD_IN_A_NAME = re.compile(r"[A-Z]?(?=[a-z]*[aeiouy])[a-z]{3,}")


def wallet_address(text: str) -> str | None:
    return next((run for run in _LONG_RUN.findall(text) if _looks_random(run)), None)


def _looks_random(run: str) -> bool:
    """A long word does not look random, and nor does a name in code such as AbstractSingletonProxyFactoryBean."""
    if run.islower() or run.isupper() or run.isdigit():
        return not run.isalpha()
    return sum(map(len, _WORD_IN_A_NAME.findall(run))) < 0.7 * len(run)
