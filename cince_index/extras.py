"""Checks that an optional group of packages is installed, and says how to install it."""

import sys
from importlib.util import find_spec

from cince_index.errors import CinceError, EncoderError

_TORCH = {
    "torch": "torch>=2.9",
    "sentence_transformers": "sentence-transformers>=6.0",
    "transformers": "transformers>=5.0",
}
_PARQUET = {"pyarrow": "pyarrow>=18"}

# Each extra's modules, with the requirement that provides each. A test holds this equal to pyproject.toml.
# The installed metadata can't replace it: that is stale in a clone after a pull, and names no modules.
EXTRAS = {
    "documents": {"mammoth": "mammoth>=1.8", "openpyxl": "openpyxl>=3.1", "pypdfium2": "pypdfium2>=5"},
    "parquet": _PARQUET,
    "serve": {
        "fastapi": "fastapi>=0.170",
        "uvicorn": "uvicorn[standard]>=0.58",
        "prometheus_client": "prometheus-client>=0.27",
    },
    "mcp": {"mcp": "mcp>=2.4"},
    "torch": _TORCH,
    "train": {**_TORCH, "accelerate": "accelerate>=1.1"},
    "pgvector": {**_PARQUET, "psycopg_pool": "psycopg[binary,pool]>=3.2", "pgvector": "pgvector>=0.4"},
    "llama-index": {"llama_index": "llama-index-core>=0.14"},
    "haystack": {"haystack": "haystack-ai>=3.0"},
    "qdrant": {"langchain_qdrant": "langchain-qdrant>=1.1"},
    "mteb": {"mteb": "mteb>=2.28"},
    "ray": {**_PARQUET, "ray": "ray[data]>=2.61"},
    "use": {
        "tensorflow": "tensorflow>=2.22",
        "tensorflow_hub": "tensorflow-hub>=0.16.1",
        "pkg_resources": "setuptools>=77.0.3,<82",
    },
    "laser": {
        "torch": _TORCH["torch"],
        "sacremoses": "sacremoses>=0.2",
        "subword_nmt": "subword-nmt>=0.3.8",
        "transliterate": "transliterate>=1.10",
        "jieba": "jieba>=0.42",
        "MeCab": "mecab-python3>=1.0",
        "ipadic": "ipadic>=1.0",
    },
}


def has_extra(extra: str) -> bool:
    """Return whether all of an extra's packages are installed, without importing them."""
    return all(find_spec(module) for module in EXTRAS[extra])


def install_hint(extra: str) -> str:
    """Return a shell command that installs an extra's packages for the running Python.

    It names the packages and not the extra, because this project is not on PyPI.
    """
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    requirements = " ".join(f'"{requirement}"' for requirement in EXTRAS[extra].values())
    if find_spec("pip"):
        return f"{python} -m pip install {requirements}"
    return f"uv pip install --python {python} {requirements}"  # uv makes environments without pip.


def require_extra(extra: str, purpose: str, *, error: type[CinceError] = EncoderError) -> None:
    """Raise `error` unless an extra is installed. `purpose` starts its message, as in "Training DiffCSE"."""
    if not has_extra(extra):
        raise error(f"{purpose} needs the `{extra}` extra. Run: {install_hint(extra)}")
