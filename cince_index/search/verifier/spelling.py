"""Corrects one text's typos to another's words, and recognises what an English model can't read."""

import regex

from cince_index.keywords.words import unmarked
from cince_index.search.verifier.tokens import is_english, is_word, replace_tokens, tokens

_SHORTEST_TYPO = 3  # letters
_SHORTEST_WITH_TWO_SLIPS = 7
_LEAST_ENGLISH_SHARE = 0.75
# Many French, Spanish or Italian words have an English stem, so a text's small words count too.
_SMALL_ENGLISH_WORDS = regex.compile(r"the|an|of|to|and|is|are|was|for|with|my|you|it|how|what|not|at|from")
_SMALL_FOREIGN_WORDS = regex.compile(
    r"l[aeo]s?|[ei]l|une|una|est|es|et|pas|que|je|de[rs]?|du|di|da|das|ist|ich|und|ein|het|een|por|para"
)
_READABLE_SIGN = regex.compile(r"[\p{P}\p{Sc}°`´]")
_OTHER_SCRIPT = regex.compile(r"(?V1)[\p{L}--\p{Latin}]")


def corrected(text: str, other: str) -> str:
    """Replace typos by the English words of the other text that are a slip away."""
    own = _plain_words(text)
    others = _plain_words(other)
    targets = [word for word in others if word not in own and is_english(word)]
    slips: dict[str, str] = {}
    for word in own:
        if word not in others and len(word) >= _SHORTEST_TYPO:
            for target in targets:
                if _is_slip(word, target):
                    slips.setdefault(word, target)
    # Beside a sure typo, "rest" for "reset" is one too. Alone, it may be meant.
    has_typo = not all(map(_is_known, slips))
    corrections = {word: target for word, target in slips.items() if _is_mistyped(word, target)}
    return replace_tokens(text, corrections) if has_typo else text


def is_unreadable(first: list[str], second: list[str]) -> bool:
    """Say whether two texts' tokens differ in emoji, signs or another script, or aren't English."""
    if _foreign_tokens(first) != _foreign_tokens(second):
        return True
    return not (_is_english_text(first) and _is_english_text(second))


def _plain_words(text: str) -> dict[str, None]:
    """Return the words in lower case, without names, which are meant as they are typed."""
    found = tokens(text)
    words = found[:1] + [token for token in found[1:] if token.islower()]
    return dict.fromkeys(word.casefold() for word in words if word.isalpha())


def _is_slip(word: str, target: str) -> bool:
    if unmarked(word) == target:
        return True
    slips = 2 if len(target) >= _SHORTEST_WITH_TWO_SLIPS and not is_english(word) else 1
    return word[0] == target[0] and _is_within(word, target, slips)  # The first letter is rarely wrong.


def _is_mistyped(word: str, target: str) -> bool:
    """An English word with one letter replaced, such as "hear" for "heat", is left as it is."""
    return not _is_known(word) or len(word) < len(target) or sorted(word) == sorted(target)


def _is_known(word: str) -> bool:
    return word.isascii() and is_english(word)


def _is_within(first: str, second: str, edits: int) -> bool:
    """Say whether the Damerau-Levenshtein distance is at most `edits`."""
    if abs(len(first) - len(second)) > edits:
        return False
    pairs = enumerate(zip(first, second, strict=False))
    start = next((at for at, (one, other) in pairs if one != other), None)
    if start is None or not edits:
        return start is None
    first = first[start:]
    second = second[start:]
    rests = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[1::-1]:
        rests.append((first[2:], second[2:]))
    return any(_is_within(*rest, edits - 1) for rest in rests)


def _foreign_tokens(found: list[str]) -> list[str]:
    return [token.casefold() for token in found if _is_foreign(token)]


def _is_foreign(token: str) -> bool:
    if is_word(token):
        return not token.isascii() and bool(_OTHER_SCRIPT.search(token))
    return not _READABLE_SIGN.fullmatch(token)


def _is_english_text(found: list[str]) -> bool:
    """Judge by the words that are no names."""
    words = [token for token in found if token.isalpha()]
    common = words[:1] + [word for word in words[1:] if word.islower()]
    lowered = [word.casefold() for word in common]
    if _count(_SMALL_FOREIGN_WORDS, lowered) > _count(_SMALL_ENGLISH_WORDS, lowered):
        return False
    english_count = sum(map(_is_known, lowered))
    return any(map(is_word, found)) and english_count >= _LEAST_ENGLISH_SHARE * len(common)


def _count(pattern: "regex.Pattern[str]", words: list[str]) -> int:
    return sum(bool(pattern.fullmatch(word)) for word in words)
