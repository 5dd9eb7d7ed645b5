"""Takes greetings, signatures and footers off a text."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import regex

from cince_index.search.verifier.footers import looks_like_a_footer
from cince_index.search.verifier.tokens import plain, sentences

_FEWEST_TEXTS = 4  # that must share a sentence
_LEAST_RATIO = 2  # to the number of texts that share the rarest sentence of the same text
_FEWEST_WORDS = 4  # A shorter run, such as "Not approved.", is more likely a label.
_MOST_SENTENCES = 12  # at each end
_EDGE_CHARACTERS = 2_000
_MOST_FRAMES = 4

_NAME = r"(?:(?:Mrs?|Ms|Dr|\p{Lu})\.|\p{Lu}[\p{L}'’-]+)"
_READERS = r"(?i:there|all|everyone|folks|guys|sir|madam|sir or madam|(?:support )?team|support|customer)"
_HELLO = r"(?i:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening)|to whom it may concern)"
_HOPE = r"(?i:(?:i )?hope (?:you are|you're|this \w+ finds you) (?:doing )?well)"
_GREETING = regex.compile(
    rf"(?:{_HELLO}(?: {_READERS}|(?P<name>(?: {_NAME}){{1,3}}))?|{_HOPE})(?:[,.!:]+(?: |$)|$)",
)
_GENERIC_READER = regex.compile(rf"{_READERS}|(?i:customers|services?|care|help|desk|helpdesk|colleagues?)")
_THANKS = (
    r"(?:many )?(?:thanks|thank you)(?: (?:a lot|so much|very much|in advance|again|for your help)){0,3}"
)
_REGARDS = (
    r"(?:best |kind |warm )?regards|best(?: wishes|(?=,))|all the best|(?:yours )?sincerely|yours \w+ly"
)
_SIGN_OFF = regex.compile(
    rf"(?:(?i:{_THANKS}|{_REGARDS}|cheers)(?:[.!]*|[,.!]+(?: {_NAME}){{0,3}}\.?)"
    r"|(?i:sent from my) \w+(?: \w+)?\.?|-{2,}|_{2,})"
)
_MOST_SIGN_OFF_LINES = 2  # "Regards," and a name


class Framed(NamedTuple):
    """Holds a text's body, and the shared sentences around it. Stock greetings and sign-offs are in none."""

    header: str
    body: str
    footer: str
    addressee: frozenset[str]  # The words of the name in its greeting, if that has one.


class Boilerplate:
    """Knows the stock phrases of English letters, and the sentences that begin or end many of some texts."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        shortened = list(dict.fromkeys(map(_edges, texts)))
        counts: Counter[str] = Counter()
        for text in shortened:
            counts.update(set(map(plain, sentences(text))))
        self._counts = {sentence: count for sentence, count in counts.items() if count >= _FEWEST_TEXTS}
        framed = map(self.split, shortened if self._counts else [])
        frames = Counter((one.header, one.footer) for one in framed if one.header or one.footer)
        self._frames = [frame for frame, _ in frames.most_common(_MOST_FRAMES)]

    def split(self, text: str) -> Framed:
        """Take the boilerplate off. The body is never empty, and is the text itself if there is none."""
        original = sentences(text)
        lines, names = _without_stock_phrases(original)
        counts = [self._counts.get(plain(line), 1) for line in lines] if self._counts else [1] * len(lines)
        least = _LEAST_RATIO * min(counts, default=1)
        are_shared = [count >= least for count in counts]
        start = _run_length(lines, are_shared)
        stop = len(lines) - _run_length(lines[::-1], are_shared[::-1])
        kept, inner_names = _without_stock_phrases(lines[start:stop])
        body = text if kept == original else "\n".join(kept)
        return Framed("\n".join(lines[:start]), body, "\n".join(lines[stop:]), names | inner_names)

    def in_common_frames(self, body: str) -> list[str]:
        """Return the text as the records with the commonest headers and footers would have it."""
        return [f"{header}\n{body}\n{footer}".strip() for header, footer in self._frames]


def comparable(text: Framed) -> str:
    """Return the body with its shared sentences put back, but for those that look like a footer.

    That many records end with "It was cancelled." doesn't make it mean less.
    """
    lines = [*_meaningful(text.header), text.body, *_meaningful(text.footer)]
    return "\n".join(lines)


def addressees_differ(first: Framed, second: Framed) -> bool:
    """Say whether both texts greet someone by name, and the names differ."""
    return bool(first.addressee and second.addressee) and first.addressee != second.addressee


def _meaningful(shared: str) -> list[str]:
    return [line for line in shared.splitlines() if not looks_like_a_footer(line)]


def _edges(text: str) -> str:
    if len(text) <= 2 * _EDGE_CHARACTERS:
        return text
    return f"{text[:_EDGE_CHARACTERS]}\n{text[-_EDGE_CHARACTERS:]}"


def _run_length(lines: list[str], are_shared: list[bool]) -> int:
    """Return how many of the first lines are boilerplate. A longer run of shared lines is a document."""
    length = are_shared.index(False) if lines else 0
    word_count = sum(len(line.split()) for line in lines[:length])
    return length if length <= _MOST_SENTENCES and word_count >= _FEWEST_WORDS else 0


def _without_stock_phrases(lines: list[str]) -> tuple[list[str], frozenset[str]]:
    """Return the lines without greetings and sign-offs, and the words of the names that were greeted."""
    kept = lines.copy()
    names: list[str] = []
    for _ in range(_MOST_SENTENCES):
        if kept and (greeting := _GREETING.match(kept[0])):
            names += plain(greeting["name"] or "").replace(".", "").split()
            rest = kept[0][greeting.end() :]
            kept[:1] = [rest] if rest else []
        elif count := _sign_off_length(kept):
            del kept[-count:]
        else:
            break
    return kept or lines, frozenset(name for name in names if not _GENERIC_READER.fullmatch(name))


def _sign_off_length(lines: list[str]) -> int:
    for count in range(1, min(len(lines), _MOST_SIGN_OFF_LINES + 1)):
        # Only a comma shows that the next line is a name, and not something like "Cancelled."
        if (count == 1 or lines[-count].endswith(",")) and _SIGN_OFF.fullmatch(" ".join(lines[-count:])):
            return count
    return 0
