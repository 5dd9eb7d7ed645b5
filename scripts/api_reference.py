"""Write docs/api.md from the docstrings of the public names. A test fails if the page is out of date."""

import inspect
from collections import Counter
from functools import cached_property
from importlib import import_module
from pathlib import Path

import griffe

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
PACKAGES = [
    "cince_index",
    "cince_index.evaluation",
    "cince_index.training",
    "langchain_cince",
    "langchain_cince.qdrant",
    "llama_index_cince",
    "haystack_integrations.document_stores.cince",
    "haystack_integrations.components.retrievers.cince",
    "haystack_integrations.components.embedders.cince",
    "cince_mteb",
    "cince_pgvector",
    "cince_ray",
]
FIRST = ["Index", "Hit", "Record", "CinceModel"]
MODULES_OF_PARTS = ("cince_index.index.", "haystack_integrations.")
LIST_TITLES = {"parameters": "Parameters", "attributes": "Attributes", "raises": "Raises"}

INTRODUCTION = """# API reference

These are the public names. Anything else may change from one release to the next. The
[quick start](quickstart.md) shows them in use, and [concepts](concepts.md) defines their terms.

`python scripts/api_reference.py` writes this page from the docstrings, so make any change there.
"""


def exports(package):
    """Return a package's public objects by name, the main ones first."""
    module = import_module(package)
    names = [name for name in FIRST if name in module.__all__] + module.__all__
    return {name: getattr(module, name) for name in names}


def members(cls):
    """Return a class's public methods and properties, with those of the unlisted parts that it is made of."""
    parts = [base for base in cls.__mro__[1:] if base.__module__.startswith(MODULES_OF_PARTS)]
    return {name: member for part in [cls, *parts] for name, member in own_members(part).items()}


def own_members(cls):
    """Overrides that add no docstring are left out."""
    public = {}
    for name, member in vars(cls).items():
        is_code = inspect.isroutine(member) or isinstance(member, property | cached_property)
        if name.startswith("_") or not is_code:
            continue
        is_override = any(hasattr(base, name) for base in cls.__bases__)
        adds_a_docstring = member.__doc__ and getattr(member, "__module__", cls.__module__) == cls.__module__
        if adds_a_docstring or not is_override:
            public[name] = getattr(cls, name)
    return public


def sections(thing):
    return griffe.Docstring(thing.__doc__ or "").parse("google", warnings=False, returns_multiple_items=False)


def parameters(thing):
    function = thing.__init__ if inspect.isclass(thing) else thing
    return [one for one in inspect.signature(function).parameters.values() if one.name != "self"]


def has_arguments(thing):
    """Say whether users call this. They call a class only if its docstring lists arguments."""
    if inspect.isclass(thing):
        return any(section.kind.value == "parameters" for section in sections(thing))
    return inspect.isfunction(thing) or inspect.ismethod(thing)


def entry(name, thing, level):
    """Yield the paragraphs about one class, function or property."""
    yield f"{'#' * level} {name}"
    if has_arguments(thing):
        bare = [one.replace(annotation=one.empty) for one in parameters(thing)]
        yield f"`{name}{inspect.Signature(bare)}`"
    for section in sections(thing):
        kind = section.kind.value
        if kind == "text":
            yield section.value
        elif kind in LIST_TITLES:
            yield "\n".join([f"{LIST_TITLES[kind]}:", "", *map(list_item, section.value)])
        else:
            yield f"{kind.capitalize()}: {one_line(section.value[0].description)}"


def list_item(item):
    name = getattr(item, "name", item.annotation)
    return f"- `{name}`: {one_line(item.description)}"


def one_line(text):
    return " ".join(text.split())


def link(name, linked):
    """Two packages can have a class of one name. Markdown then numbers the later heading's anchor."""
    number = f"-{linked[name]}" if linked[name] else ""
    linked[name] += 1
    return f"[{name}](#{name.lower()}{number})"


def page():
    paragraphs = [INTRODUCTION.strip()]
    linked = Counter()
    for package in PACKAGES:
        public = exports(package)
        paragraphs.append(f"## {package}")
        paragraphs.append(", ".join(link(name, linked) for name in public))
        for name, thing in public.items():
            paragraphs += entry(name, thing, level=3)
            if inspect.isclass(thing):
                for member_name, member in members(thing).items():
                    paragraphs += entry(f"{name}.{member_name}", member, level=4)
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
