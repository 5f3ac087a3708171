"""Classify headers. Only an alias, which is a whole header, is taken without confirmation."""

from __future__ import annotations

import re
from functools import lru_cache


def _split(text: str) -> tuple[str, ...]:
    return tuple(word.replace("_", " ") for word in text.split())


# Whole headers, by the kind of column. Of two names or items, the earlier one is proposed.
ALIASES = {
    "name": _split("""name arm model llm variant variation treatment option action agent system
        policy method strategy algorithm solver genre campaign ad creative product supplier
        group"""),
    "item": _split("item instance question task problem case sample example doc prompt user id"),
    "segment": _split("segment category subset subject topic domain"),
    "id": _split("trial_id request_id uuid"),
    "repetition": _split("date timestamp epoch run seed round trial rep block"),
    "period": _split("day week month"),
    "cost": _split("cost"),
    "unit_cost": _split("price fee unit_cost unit_price avg_cost mean_cost average_cost"),
    "total_cost": _split("total_cost spend spent total_spend total_spent amount_spent"),
    "score": _split("reward score rating outcome grade"),
    "mean": _split("mean average mean_reward mean_score mean_rating avg_score average_rating"),
    "rate": _split("""accuracy acc overall_accuracy overall_acc exact_match pass_at_1 pass_rate
        success_rate win_rate resolve_rate ctr conversion_rate"""),
    "successes": _split("""successes correct success passed resolved solved wins click clicked
        clicks link_clicks converted conversions opens signups responders"""),
    "failures": _split("failures defects losses"),
    "trials": _split("""trials n total sample_size attempts questions tasks items instances samples
        requests calls episodes games visitors users sessions impressions views sent patients"""),
    "count": _split("count frequency freq"),
    "weight": _split("weight"),
    "sd": _split("sd std stdev std_dev standard_deviation"),
    "error": _split("error failed_to_run"),
    "accepted": _split("accepted"),
    "ignored": _split("notes note comment comments remark remarks description file"),
}
# Words within a header, besides the aliases of one word. The first kind with a match applies.
_KEYWORDS = {
    "ignored": _split("""stderr se ci rank position significance lift improvement propensity prob
        probability confidence median min tokens steps params length url latency duration seconds
        ms difference change winner oracle"""),
    "sd": _split("stddev deviation"),
    "cost": _split("cost costs price fee spend spent paid budget usd eur gbp cpc cpm preis coût"),
    "rate": _split("rate ratio pct percent percentage share fraction cvr precision recall f1"),
    "mean": _split("avg overall"),
    "maximum": _split("max maximum possible out"),
    "score": _split("result verdict value quality correctness yield points stars revenue response"),
    "successes": _split("pass passes conversion matches opened purchased orders leads ok yes"),
    "failures": _split("errors failed fails failure wrong incorrect defective timeout not no"),
    "trials": _split("""num number count cases queries runs reach shown impr exposed audience
        delivered traffic support units quantity"""),
    "name": _split("version provider article"),
    "segment": _split("split dataset benchmark language difficulty device country region site"),
    "repetition": _split("date timestamp created"),
    "period": _split("year"),
    "error": _split("status state exception crashed"),
    "unit": _split("unit metric measure scale direction better currency per"),
}
LABEL_KINDS = ("name", "item", "id", "segment", "repetition", "period")
ANSWER_WORDS = _split("answer prediction target input output completion gold reference expected")
LOWER_IS_BETTER_WORDS = _split("""lower minimise minimize worst error errors err loss losses brier
    wer rmse mse mae perplexity regret latency duration seconds time ms bounce churn defect defects
    defective fail fails failed failure failures wrong incorrect hallucination toxicity""")
UNIT_WORDS = _split("per pct percent usd eur gbp")
SETTING_WORDS = _split("effort temperature prompt strategy version mode config setting")

# The rest are cells, in lower case.
MISSING_WORDS = _split("na n/a #n/a #div/0! <na> nan -nan null none ? - -- – —")
_TRUE_WORDS = _split(
    "true t yes y pass passed correct right success win won solved resolved ✓ ✔ ✅"
)
_FALSE_WORDS = _split("false f no n fail failed incorrect wrong failure loss lost unsolved ✗ ✘ ❌")
BOOLEAN_VALUES = dict.fromkeys(_TRUE_WORDS, 1.0) | dict.fromkeys(_FALSE_WORDS, 0.0)
GOOD_WORDS = _split("c good well better excellent positive click clicked converted")
BAD_WORDS = _split("i bad ill worse poor negative no not none")
OK_WORDS = _split("0 0.0 false f no n ok success succeeded completed finished done stop 200")
FAILURE_PATTERN = re.compile(
    r"^\w*(error(ed)?|exception|_failure|cancell?ed|skipped)\b|time(d[ _])?out|crash|rate.?limit"
    r"|failed to run"
)
TOTAL_PATTERN = re.compile(
    r"(grand |sub ?)?totals?([: ].*)?|.* (sub)?total|overall|sum|gesamt|summe"
    r"|((micro|macro|weighted).?)?(average|avg)|mean|median|all( \w+)?|both|combined|\*"
)
SENTINEL_PATTERN = re.compile(r"-1|-9+|9+[789]")

_UNIT_PATTERN = re.compile(
    r"[(\[] ?(%|[$€£]|usd|eur|gbp|\d+ ?[-–] ?\d+) ?[)\]]|(?<=cost)[ _]usd$", re.IGNORECASE
)
_SYMBOLS = {"%": "pct", "@": "at", "$": "usd", "€": "eur", "£": "gbp", "#": "num"}
_SYMBOLS |= {"↓": "lower", "⬇": "lower"}
_KIND_BY_ALIAS = {alias: kind for kind, aliases in ALIASES.items() for alias in aliases}


@lru_cache(8192)
def split_header(header: str) -> tuple[str, ...]:
    """Split a header into lower-case words: "meanRating (1-5)" gives "mean" and "rating"."""
    text = re.sub(r"(?i)(?<=cost) ?/", " per ", _UNIT_PATTERN.sub(" ", header[:100]))
    text = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text)
    text = "".join(f" {_SYMBOLS[c]} " if c in _SYMBOLS else c for c in text)
    return tuple(re.findall(r"[^\W_]+", text.lower()))


@lru_cache(8192)
def find_alias(header: str) -> str:
    """Return the alias that the whole ``header`` spells, or "".

    A count may start with "number of", a flag with "is", and a label may end in "name" or "id".
    """
    text = " ".join(split_header(header))
    if "%" in header and _KIND_BY_ALIAS.get(text) not in ("score", "mean", "rate", "sd"):
        return ""
    for affix, kinds in (
        ("", ALIASES),
        ("^((num|number|no) of|num|n|total|unique|is) ", ("trials", "successes", "failures")),
        (" (name|id|key)$", ("name", "item", "segment", "repetition")),
    ):
        if _KIND_BY_ALIAS.get(alias := re.sub(affix, "", text)) in kinds:
            return alias
    trial_noun = re.fullmatch(r"(?:avg |mean |average )?(?:cost|price) per (\w+)", text)
    nouns = (*ALIASES["item"], *(alias.removesuffix("s") for alias in ALIASES["trials"]))
    return "unit cost" if trial_noun and trial_noun[1] in nouns else ""


def find_alias_kind(header: str) -> str:
    return _KIND_BY_ALIAS.get(find_alias(header), "")


@lru_cache(8192)
def classify_header(header: str) -> str:
    """Return the kind that ``header`` is an alias of, or else the one that its words suggest."""
    words = split_header(header)
    if (kind := find_alias_kind(header)) or not 0 < len(words) <= 8:
        return kind
    kinds = [k for k, keywords in _KEYWORDS.items() if {*keywords, *ALIASES.get(k, ())} & {*words}]
    # The last word says what a compound is: "price score" is a score, and "review count" a count.
    if words[-1] in ("id", "idx", "userid"):
        return "name" if "name" in kinds else "item"
    if words[-1] in ANSWER_WORDS:
        return "ignored"
    if words[-1] in ("score", "rating") and "cost" in kinds:
        return "score"
    if words[-1] in ("count", "size") and {"score", "segment"} & {*kinds}:
        return "trials"
    if "%" in header and kinds[:1] in (["successes"], ["failures"]):
        return "rate"
    return "cost" if "cost" in kinds and "per" in words else kinds[0] if kinds else ""
