"""Lists the reasons for which two texts are not called the same."""

from enum import StrEnum


class Reason(StrEnum):
    """Says why two texts don't mean the same. Each reason is a string.

    Attributes:
        NUMBER: "a different number": each has one that the other lacks, or they give one different units.
        NAME: "a different name": they differ in nothing but names or codes, or in two rare words
            that look alike, or in the case of a unit or code.
        CONTRADICTION: "a contradiction": one denies the other, or says the same of another thing.
        ROLES: "swapped roles": two words have changed places, or only a preposition or the voice differs.
        DETAIL: "more detail": one says something that the other leaves out.
        UNRELATED: "unrelated": they are far apart, or don't follow from each other.
        UNREADABLE: "unreadable": they aren't English, or differ in emoji or other signs.
        TOO_LONG: "too long": they differ over a longer stretch than the verifier can read.
        THRESHOLD: "below the threshold": their score is under the one that was asked for.
    """

    NUMBER = "a different number"
    NAME = "a different name"
    CONTRADICTION = "a contradiction"
    ROLES = "swapped roles"
    DETAIL = "more detail"
    UNRELATED = "unrelated"
    UNREADABLE = "unreadable"
    TOO_LONG = "too long"
    THRESHOLD = "below the threshold"
