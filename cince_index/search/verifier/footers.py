"""Recognises the sentences of English footers, which say nothing about the text that they follow."""

import regex

_MESSAGE = r"(?:e-?mail|message|communication|transmission)"
_THIS_MESSAGE = rf"(?:the (?:information|contents?) (?:\w+ ){{1,2}})?this {_MESSAGE}"
_REST = r"[^,;:]*"  # A further clause may say anything.
_COURTESIES = "help|time|patience|business|custom|understanding|attention|support|message|e-?mail"
_CONTACT = r"(?:[\w.+-]+@[\w.-]+|(?:https?://|www\.)[\w.-]+/?|\+?[\d(][\d ().-]{8,})"
_CONTACT_LABEL = r"(?:tel|telephone|phone|mobile|fax|e-?mail|web|website|(?:call|contact|e-?mail|visit) us)"
_FOOTER_SENTENCES = [
    # Confidentiality and the law
    rf"(?:\w+ notice: |disclaimer: )?{_THIS_MESSAGE}\b.*\b(?:confidential|privileged|intended|viruses)\b.*",
    r"if you (?:have )?received? (?:it|this(?: [\w-]+)?) (?:in error|by mistake)\b.*",
    r"if you are not the (?:intended|named) (?:recipient|addressee)\b.*",
    r"(?:any )?unauthori[sz]ed (?:use|review|disclosure|copying|distribution)\b.* prohibited",
    r"(?:any |the )?(?:views|opinions)\b.* (?:author|sender)\b.*",
    r"(?:.* company )?registered (?:in england|in scotland|office)\b.*",
    r"(?:.* )?all rights reserved|(?:copyright )?(?:©|\(c\)) ?\d{4}.*|copyright \d{4}.*",
    r"(?:(?:see|read|view) our )?privacy (?:policy|notice)(?: at \S+| here)?",
    # Mailing lists and machines
    rf"(?:click here )?to (?:unsubscribe|opt out|stop receiving)\b.*|(?:you can )?unsubscribe\b{_REST}",
    rf"you (?:are receiving|received) this(?: {_MESSAGE})? because\b.*",
    rf"(?:please )?do not reply(?: directly)?(?: to this {_MESSAGE})?",
    rf"this (?:is an automat\w+ {_MESSAGE}|{_MESSAGE} was (?:sent|generated) automatically)",
    r"please consider the environment\b.*",
    # Contact details
    rf"(?:{_CONTACT_LABEL}(?: at| on)?[.:]? {_CONTACT}[ ,|]*)+",
    r"(?:if you have|for) (?:any )?(?:further |more |other )?(?:questions|queries|information|help),? "
    r"(?:please )?(?:contact|call|e-?mail|visit|see|reply|let|feel free|do not hesitate|don't hesitate)\b.*",
    rf"(?:please )?(?:feel free|do not hesitate|don't hesitate) to (?:contact|call|ask|reach out)\b{_REST}",
    rf"follow us on {_REST}",
    # Courtesies
    rf"(?:many )?(?:thanks|thank you)(?: in advance)? for your (?:{_COURTESIES})",
    rf"(?:thanks|thank you) for (?:contacting|choosing|shopping|reading|getting in touch)\b{_REST}",
    r"have a (?:nice|good|great|lovely) (?:day|weekend)",
    r"(?:i |we )?look forward to (?:hearing from you|your reply)(?: soon)?",
    r"(?:please )?let (?:me|us) know(?: as soon as possible| if you (?:have any questions|need anything))",
]
_FOOTER_SENTENCE = regex.compile("|".join(_FOOTER_SENTENCES), regex.IGNORECASE)
_MOST_CHARACTERS = 600


def looks_like_a_footer(sentence: str) -> bool:
    """Say whether a sentence is a legal notice, a way to unsubscribe or get in touch, or a courtesy."""
    if len(sentence) > _MOST_CHARACTERS:
        return False
    return bool(_FOOTER_SENTENCE.fullmatch(sentence.replace("’", "'").rstrip(".!")))
