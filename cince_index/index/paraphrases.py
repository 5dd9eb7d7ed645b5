"""Documents the calls of `Index` that find paraphrases and duplicates."""

from collections.abc import Iterable

from cince_index.model.calibration import Calibration
from cince_index.search.hits import Hit
from cince_index.search.options import GroupBy
from cince_index.search.paraphrases import checking
from cince_index.search.paraphrases.checking import Pairs, Verdict
from cince_index.search.paraphrases.deduplication import Deduplication, deduplicate, deduplicate_batch
from cince_index.search.paraphrases.duplicates import Keep, duplicates
from cince_index.search.paraphrases.lookup import paraphrases
from cince_index.store.filters.parsing import Filter, parse_filter
from cince_index.store.records import Ids
from cince_index.store.store import Store, paraphrase_threshold
from cince_index.texts import checked_text


class ParaphraseCalls:
    _store: Store

    def paraphrases(
        self,
        text: str,
        threshold: float | None = None,
        *,
        verify: bool = True,
        filter: Filter | None = None,
        group_by: GroupBy | None = None,
    ) -> list[Hit]:
        """Return the records that say the same as a text, best first, scored as by `model.similarity`.

        Args:
            text: The text to look up.
            threshold: The least score, above 0.5 and at most 1. By default it is the calibrated one; or
                else 0.58 with `verify`, and 0.77 without.
            verify: Whether to set boilerplate aside, and let the verifier judge each candidate. It reads
                English, and is downloaded at its first use. Without it, similarity alone decides.
            filter: As for `search`.
            group_by: As for `search`.
        """
        text = checked_text(text, "The text")
        return paraphrases(self._store, text, threshold, parse_filter(filter), group_by, verify=verify)

    def duplicates(
        self, threshold: float | None = None, *, verify: bool = True, filter: Filter | None = None
    ) -> list[list[str]]:
        """Return groups of ids, largest first. Each record was verified against the first of its group.

        Args:
            threshold: As for `paraphrases`.
            verify: As for `paraphrases`. Without it, every two records of a group reach the threshold.
            filter: As for `search`.
        """
        _, groups = duplicates(self._store, threshold, parse_filter(filter), "first", verify=verify)
        return [[member.id for member in group.members] for group in groups]

    def deduplicate(
        self,
        threshold: float | None = None,
        *,
        keep: Keep = "first",
        delete: bool = False,
        verify: bool = True,
        filter: Filter | None = None,
    ) -> Deduplication:
        """Return the records to keep, and each duplicate with the record that stands for it.

        Args:
            threshold: As for `paraphrases`.
            keep: Which of each group to keep: the "first" or "last" written, the "longest" or the "shortest".
            delete: Whether to delete the duplicates, all or none.
            verify: As for `paraphrases`.
            filter: As for `search`.

        Raises:
            InputError: `delete` is neither True nor False.
            StorageError: With `delete`, a record of a group changed during the call.
        """
        return deduplicate(self._store, threshold, parse_filter(filter), keep, verify=verify, delete=delete)

    def deduplicate_batch(
        self,
        texts: Iterable[str],
        ids: Ids = None,
        *,
        threshold: float | None = None,
        keep: Keep = "first",
        verify: bool = True,
        filter: Filter | None = None,
    ) -> Deduplication:
        """Return which of some new texts to keep, and which repeat a record or each other. It adds nothing.

        Args:
            texts: The new texts.
            ids: A different one for each text. They default to "0", "1" and so on. A record with an id that
                you give is left out, as adding the batch would replace it.
            threshold: As for `paraphrases`.
            keep: As for `deduplicate`, among new texts. A record always wins over a new text.
            verify: As for `paraphrases`.
            filter: As for `search`.
        """
        condition = parse_filter(filter)
        return deduplicate_batch(self._store, texts, ids, threshold, condition, keep, verify=verify)

    def check_pairs(
        self,
        pairs: Pairs,
        threshold: float | None = None,
        *,
        strict: bool = False,
        filter: Filter | None = None,
    ) -> list[Verdict]:
        """Return what `cince_index.check_pairs` would, with this index's model, threshold and boilerplate.

        Args:
            pairs: Each is (a text, another text).
            threshold: As for `paraphrases`.
            strict: Whether to judge as `duplicates` does, and not as `paraphrases`.
            filter: As for `search`. Only the records that pass it show what is boilerplate.
        """
        return checking.check_in_index(self._store, pairs, threshold, parse_filter(filter), strict=strict)

    @property
    def threshold(self) -> float:
        """Return the calibrated threshold, or else 0.77, which is the default for similarity alone."""
        with self._store.tables() as tables:
            return paraphrase_threshold(tables)

    def calibrate(
        self, pairs: Iterable[tuple[str, str, bool]], *, precision: float | None = None, verify: bool = True
    ) -> Calibration:
        """Set `threshold` from labelled pairs, and return it with its precision and recall.

        The index then refits only on request.

        Args:
            pairs: Each is (a text, another text, whether they mean the same).
            precision: Choose the lowest threshold with this precision. By default, that with the best F1.
            verify: Whether the threshold is for calls that verify.

        Raises:
            InputError: There are fewer than ten different pairs of either label, or no threshold separates
                them or has the precision.
        """
        return checking.calibrate(self._store, pairs, precision, verify=verify)
