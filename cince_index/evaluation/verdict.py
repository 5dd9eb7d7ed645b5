"""Says in sentences whether fusion helped, and which encoders earn their cost."""

from cince_index.evaluation.bootstrap import LEAST_ITEMS, Gain
from cince_index.evaluation.methods import BASELINES, CINCE, SEARCH, cince_without
from cince_index.evaluation.results import Results

_NOTABLE_POINTS = 1  # A larger gain is worth a mention even if the data can't confirm it.


def verdict(results: Results) -> list[str]:
    """Return the sentences. "Better" means that the whole 95% interval of a gain is above zero."""
    count = len(results.datasets)
    scope = f"the mean of {count} sets" if count > 1 else results.datasets[0]
    opening = f"{results.title}, on {scope}:"

    items = sum(outcome.item_count for outcome in results.outcomes[CINCE])
    if items < LEAST_ITEMS:
        too_few = f"{opening} {items} items are too few for a verdict; it takes {LEAST_ITEMS}."
        return [too_few, *_on_copies(results)]
    return [
        f"{opening} CINCE {_comparison(results, CINCE, results.encoders, 'the best single encoder')}",
        *_on_each_set(results),
        *_on_baselines(results),
        *_on_copies(results),
        *_on_costs(results),
    ]


def _comparison(results: Results, method: str, rivals: list[str], description: str) -> str:
    """Return the end of a sentence that compares the method with the best of its rivals."""
    best = max(rivals, key=results.mean)
    gain = results.gain(method, best)
    if gain.is_clear:
        return f"is better than {description}, {best}: {gain}."
    if gain.is_loss:
        return f"is not better than {description}, {best}, but worse: {gain}."
    return f"is not better than {description}, {best}: {gain}."


def _on_each_set(results: Results) -> list[str]:
    if len(results.datasets) == 1:
        return []
    unclear = [dataset for dataset, lead in results.leads().items() if not lead.gain.is_clear]
    if not unclear:
        return []
    return [f"Set by set, it is not better than that set's best encoder on {', '.join(unclear)}."]


def _on_baselines(results: Results) -> list[str]:
    sentences = []
    baselines = [method for method in BASELINES if method in results.outcomes]
    if baselines:
        sentences.append(f"CINCE {_comparison(results, CINCE, baselines, 'the best baseline')}")
    if SEARCH in results.outcomes:
        comparison = _comparison(
            results, SEARCH, results.encoders + baselines, "the best method without CINCE"
        )
        sentences.append(f"Index.search {comparison}")
    return sentences


def _on_copies(results: Results) -> list[str]:
    return [
        f"{copy} adds nothing: it gives the same vectors as {original}. Drop it."
        for copy, original in results.copies.items()
    ]


def _on_costs(results: Results) -> list[str]:
    """Return a sentence for each encoder that was left out of a fit, the slowest first."""
    # Each of two copies looks needless while the other is there.
    twins = {*results.copies, *results.copies.values()}
    gains = {}
    for encoder in sorted(results.encoders, key=results.cost, reverse=True):
        if encoder not in twins and cince_without(encoder) in results.outcomes:
            gains[encoder] = results.gain(CINCE, cince_without(encoder))

    sentences = []
    total_cost = sum(results.cost(encoder) for encoder in results.encoders)
    for encoder, gain in gains.items():
        share = results.cost(encoder) / total_cost
        sentences.append(f"{encoder} {_worth(gain)}, for {share:.0%} of the encoding time.")
    if sum(not gain.is_clear for gain in gains.values()) > 1:
        sentences.append("Encoders can stand in for each other, so drop one at a time and evaluate again.")
    return sentences


def _worth(gain: Gain) -> str:
    if gain.is_clear:
        return f"earns its cost: it adds {gain}"
    if gain.points > _NOTABLE_POINTS:
        return f"may earn its cost, but this data can't tell: it adds {gain}"
    return f"doesn't earn its cost: it adds no clear gain, {gain}"
