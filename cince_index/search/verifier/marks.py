"""Notices where case or punctuation changes the meaning, as in "5 mW" and "5 MW", or "B-" and "B"."""

from collections import defaultdict

import regex

from cince_index.keywords.terms import term_set
from cince_index.search.verifier.tokens import sentences

# The group "cased" is the part of each whose case matters.
_CASED_FORMS = [
    r"(?<=\d ?)(?P<cased>[mM])(?:(?i:wh?|v|a|j|pa|ω)|Hz)\b",  # milli or mega
    r"(?<=\d ?)(?:[KMGT]|k(?=B|[bB](?:ps|/s)))(?P<cased>[bB])(?i:ps)?\b",  # bits or bytes
    r"(?<!\S)--?(?P<cased>[A-Za-z]+)\b",  # a flag
    r"(?<=\w\.[A-Za-z]{2,6}(?::\d{1,5})?)/(?P<cased>\S*\w)",  # the path of a URL
    r"(?<!\S)[.~]{0,2}/(?P<cased>\S*\w)",  # the path of a file
    r"\b(?=\w+?\p{Lu})(?=\w*?\p{Ll})\w(?P<cased>\w+)",  # a code such as "aBcD"
]
_CASED = regex.compile("|".join(_CASED_FORMS))
_SIGNS = [
    r"(?<=\b\p{Lu}{1,3})[-–](?![\w-])",  # a grade or a blood group
    r"(?<![\p{L}*])\*++(?!\p{L})",  # a rating or a product
    r"\((?=[$€£¥₹][\d,.]+\)|[\d,]+\.\d\d\))",  # a negative amount in accounts
    r"-(?=[$€£¥₹]\d)(?<!\w-)",
]
_SIGN = regex.compile("|".join(_SIGNS))

_AUXILIARY = regex.compile(
    r"\b(?:is|are|was|were|am|do|does|did|has|have|had|can|could|will|would|should)(?:n['’]t)?\b",
    regex.IGNORECASE,
)
_INVERSION = regex.compile(r"(?:is|are|was|were|does|did) (?!not\b)", regex.IGNORECASE)
# Such a question may say the same as a statement: it asks for something, and not whether it is so.
_REQUEST = regex.compile(
    r"\b(?:how|what|when|where|which|who|why|please|(?:can|could|will|would|may) (?:you|i|we))\b",
    regex.IGNORECASE,
)


def case_differs(first: str, second: str) -> bool:
    """Say whether both texts have a unit, flag, path or code, and write it in a different case."""
    ours = _cased_parts(first)
    theirs = _cased_parts(second) if ours else {}
    return any(ours[key] != theirs[key] for key in ours.keys() & theirs.keys())


def signs_differ(first: str, second: str) -> bool:
    """Say whether the texts differ in punctuation that is part of a value."""
    return bool(_SIGN.findall(first) != _SIGN.findall(second))


def one_asks_what_the_other_states(first: str, second: str) -> bool:
    """Say whether a yes-or-no question of one text has the content words of a statement of the other."""
    ours = set(sentences(first))
    theirs = set(sentences(second))
    return _asks_any(ours - theirs, theirs - ours) or _asks_any(theirs - ours, ours - theirs)


def _cased_parts(text: str) -> dict[str, set[str]]:
    found = defaultdict(set)
    for match in _CASED.finditer(text):
        found[match[0].casefold()].add(match["cased"])
    return found


def _asks_any(ours: set[str], theirs: set[str]) -> bool:
    asked = {frozenset(term_set(one)): one for one in sorted(ours) if _is_yes_or_no_question(one)}
    if not asked:
        return False
    for statement in filter(_is_statement, theirs):
        question = asked.get(frozenset(term_set(statement)))
        # A bare phrase, such as "any news", may be the question without its mark.
        if question and (_AUXILIARY.search(question) or statement.endswith((".", "!"))):
            return True
    return False


def _is_yes_or_no_question(sentence: str) -> bool:
    return (sentence.endswith("?") or bool(_INVERSION.match(sentence))) and not _REQUEST.search(sentence)


def _is_statement(sentence: str) -> bool:
    """Say whether it neither ends nor begins as a question does."""
    return not sentence.endswith("?") and not _AUXILIARY.match(sentence)
