"""Metadata and filters from few keys and values, so that they often meet."""

from hypothesis import strategies as st

some_id = st.integers(0, 40).map(str)
keys = st.sampled_from(["a", "a.b", 'it\'s "x"; --'])
ordered = st.sampled_from(
    [0, 1, 1.0, True, -2.5, 2**53 + 1, 2.0**53, "", "1", "a", "ab", "A", "%", "é\0", "\ud800"]
)
scalars = ordered | st.none()
values = scalars | st.lists(scalars, max_size=3) | st.fixed_dictionaries({"a": scalars})
metadatas = st.dictionaries(keys, values)

_operands = (
    dict.fromkeys(["$eq", "$ne", "$neq", "$contains", "$not_contains"], values)
    | dict.fromkeys(["$gt", "$gte", "$lt", "$lte"], ordered)
    | dict.fromkeys(["$in", "$nin"], st.lists(values, max_size=3))
    | {"$exists": st.booleans()}
)
_operations = st.one_of([st.tuples(st.just(name), operand) for name, operand in _operands.items()])
_conditions = (
    st.lists(_operations, min_size=1, max_size=2).map(dict) | scalars | st.lists(scalars, max_size=2)
)
_id_conditions = (
    some_id
    | st.lists(some_id, max_size=4)
    | st.dictionaries(st.sampled_from(["$ne", "$gt", "$contains"]), some_id, min_size=1)
)
_fields = st.dictionaries(keys, _conditions, min_size=1, max_size=2) | st.fixed_dictionaries(
    {"$id": _id_conditions}
)


def _joined(inner):
    lists = st.tuples(st.sampled_from(["$and", "$or"]), st.lists(inner, min_size=1, max_size=3))
    joint = lists | st.tuples(st.just("$not"), inner)
    return st.builds(lambda one, siblings: dict([one], **siblings), joint, st.just({}) | _fields)


filters = st.recursive(_fields, _joined, max_leaves=4)
