import pytest
from cluster.postgres_kit import Topics, ids, notes, numbers
from hypothesis import given, settings
from hypothesis import strategies as st

from cince_index import CinceModel, Index, InputError

# Few keys and values, so that they often meet. Python, JSON and SQL disagree about most of these.
ORDERED = [0, 1, 1.0, True, False, -2.5, 0.1, 2**53 + 1, 2.0**53, 2**62, 2.0**62, 1e300, 5e-324]
ORDERED += ["", "1", "a", "ab", "B", "%", "_", "é", "\uffff", "😀", "true", "null", '"', "\\"]
KEYS = ["a", "a.b", "0", 'it\'s "%s"; --']
NESTED = [[], {}, [[1]], [[True, "a"]], [{"a": 1.0}], {"a": [1]}, {"a": 1, "b": None}, [1, "a"], ["a", 1]]
ORDERINGS = ["$gt", "$gte", "$lt", "$lte"]
MATCHES = ["$eq", "$ne", "$contains", "$not_contains"]

scalars = st.sampled_from([*ORDERED, None])
values = scalars | st.lists(scalars, max_size=3) | st.sampled_from(NESTED)
some_id = st.sampled_from(numbers(12))
conditions = (
    scalars
    | st.dictionaries(st.sampled_from(MATCHES), values, min_size=1, max_size=2)
    | st.dictionaries(st.sampled_from(ORDERINGS), st.sampled_from(ORDERED), min_size=1, max_size=2)
    | st.dictionaries(st.sampled_from(["$in", "$nin"]), st.lists(values, max_size=4), min_size=1)
    | st.fixed_dictionaries({"$exists": st.booleans()})
)
id_conditions = st.lists(some_id) | st.dictionaries(
    st.sampled_from(MATCHES + ORDERINGS), some_id, min_size=1, max_size=1
)
filters = st.recursive(
    st.dictionaries(st.sampled_from(KEYS), conditions, min_size=1, max_size=2)
    | st.fixed_dictionaries({"$id": id_conditions}),
    lambda inner: (
        st.fixed_dictionaries({"$not": inner})
        | st.dictionaries(
            st.sampled_from(["$and", "$or"]), st.lists(inner, min_size=1, max_size=3), min_size=1
        )
    ),
    max_leaves=4,
)


@pytest.fixture
def both(create):
    model = CinceModel.passthrough(Topics())
    with Index.create(model) as local:
        yield create(model), local


def test_random_filters_pass_the_records_that_they_pass_in_an_index(both):
    index, local = both

    @settings(max_examples=100)
    @given(
        st.lists(st.dictionaries(st.sampled_from(KEYS), values), min_size=12, max_size=12),
        st.lists(filters, min_size=3, max_size=3),
    )
    def check(metadatas, some_filters):
        for one in both:
            one.add(notes(12), numbers(12), metadatas)
        for filter in some_filters:
            expected = ids(local.page(filter=filter))
            assert sorted(ids(index.search("note", 20, filter))) == expected
            assert index.count(filter) == len(expected)

    check()


def test_each_operator_agrees_with_an_index_on_each_pair_of_values(both):
    index, local = both
    operands = [*ORDERED, None, *NESTED]
    metadatas = [{}, *({"x": value} for value in operands), *({"x": [value, 7]} for value in operands)]
    names = numbers(len(metadatas))
    for one in both:
        one.add(notes(len(names)), names, metadatas)
    all_conditions = [{operator: value} for operator in MATCHES for value in operands]
    all_conditions += [{operator: value} for operator in ORDERINGS for value in ORDERED]
    all_conditions += [{operator: [True, *range(5, 5000)]} for operator in ("$in", "$nin")]
    for condition in all_conditions:
        for filter in ({"x": condition}, {"$not": {"x": condition}}):
            assert ids(index.get(names, filter)) == ids(local.get(names, filter)), filter


def test_a_bad_filter_is_refused_in_an_index_s_words(both):
    for one in both:
        with pytest.raises(InputError, match=r"Bad filter: unknown operator '\$like' on 'x'"):
            one.count({"x": {"$like": "a%"}})
    each_operator = dict.fromkeys(MATCHES + ORDERINGS, "a")
    with pytest.raises(InputError, match="too many conditions"):
        both[0].count(dict.fromkeys(numbers(4000), each_operator))
