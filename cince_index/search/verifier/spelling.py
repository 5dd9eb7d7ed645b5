"""Corrects one text's typos to another's words, and recognises what an English model can't read."""

from itertools import groupby, pairwise, product

import regex

from cince_index.keywords.terms import terms
from cince_index.keywords.words import stem, unmarked
from cince_index.search.verifier.quantities import is_unit
from cince_index.search.verifier.tokens import is_english, is_rare, is_word, replace_tokens, tokens

_SHORTEST_TYPO = 3  # letters
_SHORTEST_WITH_TWO_SLIPS = 7
_LONGEST_ABBREVIATED_UNIT = 4
_ENDING_LETTERS = 3  # A vowel among these tells many terms apart, such as "chlorite" and "chlorate".
_VOWELS = frozenset("aeiou")
_BRITISH_SPELLINGS = {"our": "or", "ise": "ize", "isi": "izi", "isa": "iza", "yse": "yze", "tre": "ter"}
_LEAST_ENGLISH_SHARE = 0.75
# Many French, Spanish or Italian words have an English stem, so a text's small words count too.
_SMALL_ENGLISH_WORDS = regex.compile(r"the|an|of|to|and|is|are|was|for|with|my|you|it|how|what|not|at|from")
_SMALL_FOREIGN_WORDS = regex.compile(
    r"l[aeo]s?|[ei]l|une|una|est|es|et|pas|que|je|de[rs]?|du|di|da|das|ist|ich|und|ein|het|een|por|para"
)
_READABLE_SIGN = regex.compile(r"[\p{P}\p{Sc}°`´]")
_OTHER_SCRIPT = regex.compile(r"(?V1)[\p{L}--\p{Latin}]")


def corrected(text: str, other: str, *, strict: bool) -> str:
    """Replace typos by the English words of the other text that are a slip away. Units stay as they are.

    With `strict`, only the slips that hardly ever make another word count, and no English word is replaced.
    """
    found = tokens(text)
    own = _plain_words(found)
    others = _plain_words(tokens(other))
    targets = [word for word in others if word not in own and is_english(word)]
    after_numbers = {word.casefold() for before, word in pairwise(found) if before[-1].isdecimal()}
    slips: dict[str, str] = {}
    for word in own:
        if word in others or len(word) < _SHORTEST_TYPO or is_unit(word):
            continue
        for target in targets:
            may_be_unit = word in after_numbers and (
                is_unit(target) or len(word) <= _LONGEST_ABBREVIATED_UNIT
            )
            if _is_slip(word, target) and not may_be_unit and (not strict or _is_safe_slip(word, target)):
                slips.setdefault(word, target)
    # Beside a sure typo, "rest" for "reset" is one too, and so is a first word that could be a name.
    name = found[0].casefold() if found and found[0].istitle() else None
    has_typo = any(
        not _is_known(word) and (word != name or _letters(word) == _letters(target))
        for word, target in slips.items()
    )
    corrections = {word: target for word, target in slips.items() if _is_mistyped(word, target)}
    return replace_tokens(text, corrections) if has_typo else text


def is_unreadable(typed: tuple[list[str], list[str]], respelled: tuple[list[str], list[str]]) -> bool:
    """Say whether two texts' tokens differ in emoji, signs or another script, or aren't English.

    One must be English as it was typed. Only then are the other's unknown words taken for typos.
    """
    first, second = typed
    if _foreign_tokens(first) != _foreign_tokens(second) or any(map(_has_foreign_small_words, typed)):
        return True
    if not (_is_english_text(first, second) or _is_english_text(second, first)):
        return True
    # A lost accent is no sign of English.
    first, second = (
        new if all(map(_is_unaccented, old)) else old for old, new in zip(typed, respelled, strict=True)
    )
    return not (_is_english_text(first, second) and _is_english_text(second, first))


def first_names_differ(first: list[str], second: list[str]) -> bool:
    """Say whether the texts begin with capitalised words that look alike, such as "Jon" and "John"."""
    if not (first[0].istitle() and second[0].istitle()):
        return False
    ours = first[0].casefold().removesuffix("'s")
    theirs = second[0].casefold().removesuffix("'s")
    return bool(terms(ours).size and terms(theirs).size) and _look_alike(ours, theirs)


def rare_words_differ(first: list[str], second: list[str]) -> bool:
    """Say whether each text has a rare word that looks like the other's, as "sulfite" and "sulfate" do."""
    ours = {token.casefold() for token in first if token.isalpha()}
    theirs = {token.casefold() for token in second if token.isalpha()}
    pairs = product(ours - theirs, theirs - ours)
    return any(_look_alike(word, other) and is_rare(word) and is_rare(other) for word, other in pairs)


def _look_alike(word: str, other: str) -> bool:
    """Say whether two words are a slip or two apart, and no forms or spellings of one word."""
    slips = 2 if min(len(word), len(other)) >= _SHORTEST_WITH_TWO_SLIPS else 1
    if word[0] != other[0] or not _is_within(word, other, slips):
        return False
    return stem(word) != stem(other) and stem(_american(word)) != stem(_american(other))


def _american(word: str) -> str:
    for british, american in _BRITISH_SPELLINGS.items():
        word = word.replace(british, american)
    return word


def _plain_words(found: list[str]) -> dict[str, None]:
    """Return the words in lower case, without names, which are meant as they are typed."""
    words = found[:1] + [token for token in found[1:] if token.islower()]
    return dict.fromkeys(word.casefold() for word in words if word.isalpha())


def _is_slip(word: str, target: str) -> bool:
    if unmarked(word) == target:
        return True
    if word[0] != target[0] or abs(len(word) - len(target)) > 1:  # The first letter is rarely wrong.
        return False
    slips = 2 if len(target) >= _SHORTEST_WITH_TWO_SLIPS and not is_english(word) else 1
    return _is_within(word, target, slips)


def _is_safe_slip(word: str, target: str) -> bool:
    """Say whether an unknown word has letters doubled or swapped, one missing, or a wrong vowel early on."""
    if _is_known(word):
        return False
    if _letters(unmarked(word)) == _letters(target):
        return True
    if len(word) != len(target):
        return len(word) < len(target) and _is_within(word, target, 1)
    changes = [{one, other} for one, other in zip(word, target, strict=True) if one != other]
    return (
        len(changes) == 1 and changes[0] <= _VOWELS and word[-_ENDING_LETTERS:] == target[-_ENDING_LETTERS:]
    )


def _letters(word: str) -> list[str]:
    """Return the letters in alphabetical order, a doubled one once."""
    return sorted(letter for letter, _ in groupby(word))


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


def _is_unaccented(token: str) -> bool:
    return token.isascii() or not token.isalpha()


def _common_words(found: list[str]) -> list[str]:
    """Return the words that are no names, in lower case."""
    words = [token for token in found if token.isalpha()]
    return [word.casefold() for word in words[:1] + [word for word in words[1:] if word.islower()]]


def _has_foreign_small_words(found: list[str]) -> bool:
    words = _common_words(found)
    return _count(_SMALL_FOREIGN_WORDS, words) > _count(_SMALL_ENGLISH_WORDS, words)


def _is_english_text(found: list[str], others: list[str]) -> bool:
    """Judge by the words that are no names. An unknown one that both texts have may be a technical term."""
    words = _common_words(found)
    other_words = {token.casefold() for token in others}
    unknown = [word for word in words if not _is_known(word)]
    english_count = len(words) - len(unknown)
    has_small_word = any(map(_SMALL_ENGLISH_WORDS.fullmatch, [*words, *other_words]))
    if english_count > len(unknown) or (english_count and has_small_word):
        english_count += sum(word.isascii() and word in other_words for word in unknown)
    return any(map(is_word, found)) and english_count >= _LEAST_ENGLISH_SHARE * len(words)


def _count(pattern: "regex.Pattern[str]", words: list[str]) -> int:
    return sum(bool(pattern.fullmatch(word)) for word in words)
