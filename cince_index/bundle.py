"""Gathers the files of encoders and the verifier into one folder, for a machine without a network."""

import filecmp
import os
import shutil
from contextlib import closing
from pathlib import Path
from typing import Any

from cince_index.encoders.bundled import place_in, relocated
from cince_index.encoders.checked import CheckedEncoder
from cince_index.encoders.presets import KEYWORDS
from cince_index.encoders.protocol import SpecEncoder
from cince_index.encoders.specs import Encoders, Spec, expand, load_encoder
from cince_index.encoders.transformer import TransformerEncoder
from cince_index.errors import InputError, StorageError
from cince_index.files import PathLike, bundle_folder, filled_once, staged
from cince_index.ingest.sources import Paths
from cince_index.model import manifest
from cince_index.progress import report
from cince_index.runtime import hub
from cince_index.runtime.bundled import ref_names, refs_beside, snapshot_in
from cince_index.runtime.classifier import PairClassifier
from cince_index.runtime.model_files import ModelFiles
from cince_index.search.verifier import entailment
from cince_index.store import store
from cince_index.store.database import Database
from cince_index.store.tables import transaction

_MARKER = "cince-bundle.txt"
_MARKER_TEXT = "`cince bundle` made this folder. To use it, set CINCE_BUNDLE to its path.\n"


def make_bundle(
    folder: PathLike, encoders: Encoders | None = None, *, indexes: Paths = (), verifier: bool = True
) -> dict[str, Path]:
    """Gather all that some encoders, indexes or saved models need to run without a network.

    Copy the folder to any place on the other machine, and set the environment variable `CINCE_BUNDLE` to it.
    Nothing is written to it there.

    Args:
        folder: A new or empty folder, or a bundle to add to.
        encoders: A preset, a model's name or folder, a `TransformerEncoder`, or a list of those. With
            neither this nor `indexes`, it is the default preset.
        indexes: The folders of indexes or saved models. Their encoders are gathered, at the revisions that
            they were fitted with. Their records are not.
        verifier: Whether to add the model that verifies paraphrases and duplicates.

    Returns:
        The folder in the bundle of each encoder, by its name.

    Raises:
        InputError: If an encoder is an object of your own.
        EncoderError: If an encoder can't be had, or is not the one that an index was fitted with.
        StorageError: If `folder` holds other things or can't be written, or an index can't be read.
    """
    bundle = Path(folder).expanduser().absolute()
    places = [indexes] if isinstance(indexes, str | os.PathLike) else list(indexes)
    if encoders is None and not places:
        encoders = "default"
    try:
        _require_ours(bundle)
        if bundle == bundle_folder():  # An image may set the variable before it makes the bundle.
            bundle.mkdir(parents=True, exist_ok=True)
        # All are loaded first, so that a wrong name changes nothing.
        wanted: list[tuple[SpecEncoder, str | None]] = [(encoder, None) for encoder in _named(encoders)]
        for place in places:
            for saved in _saved_model(Path(place)).encoders["dense"]:
                wanted.append((_restored(saved, place), saved["identity"].get("revision")))
        verifier_files = entailment.model_files() if verifier else None

        bundle.mkdir(parents=True, exist_ok=True)
        (bundle / _MARKER).write_text(_MARKER_TEXT, "ascii")
        if verifier_files:
            _add_verifier(bundle, verifier_files)
        return {encoder.spec: _add(bundle, encoder, revision) for encoder, revision in wanted}
    except OSError as error:
        raise StorageError(
            f"Can't make the bundle in {bundle} ({error}). Mend that, and try again."
        ) from error


def _require_ours(bundle: Path) -> None:
    if bundle.exists() and any(bundle.iterdir()) and not (bundle / _MARKER).is_file():
        raise StorageError(f"{bundle} is not a bundle, and holds other files. Choose a new or empty folder.")


def _named(encoders: Encoders | None) -> list[SpecEncoder]:
    loaded: list[SpecEncoder] = []
    for source in [] if encoders is None else expand(encoders, "cpu"):
        if isinstance(source, TransformerEncoder):
            loaded.append(source)
        elif not isinstance(source, str):
            raise InputError(f"A {type(source).__name__} can't be bundled. Pass a model's name or folder.")
        elif source != KEYWORDS:
            loaded.append(load_encoder(source, device="cpu"))
    return loaded


def _saved_model(place: Path) -> manifest.SavedModel:
    """Read the model of an index or of a model's folder, without loading its encoders."""
    if store.exists(place):
        with closing(Database(place.absolute())) as database, transaction(database) as tables:
            data = tables.setting("model")
    elif (place / manifest.FILE).is_file():
        data = (place / manifest.FILE).read_bytes()
    else:
        raise StorageError(f"{place} holds neither an index nor a saved model. Check the path.")
    return manifest.SavedModel.from_bytes(data, str(place))


def _restored(saved: dict[str, Any], place: PathLike) -> SpecEncoder:
    """Load the encoder that a record names, and check that it hasn't changed."""
    if "identity" not in saved:
        raise InputError(
            f"{place} was fitted with a {saved['name']}, an object that can't be bundled. "
            "Bundle its other encoders by name."
        )
    encoder = load_encoder(relocated(saved)["name"], device="cpu", saved_identity=saved["identity"])
    CheckedEncoder(encoder).stand_in_for(saved)
    return encoder


def _add(bundle: Path, encoder: SpecEncoder, saved_revision: str | None) -> Path:
    """Copy an encoder's files into the bundle, and return their folder there."""
    report(f"Bundling {encoder.spec}", 0)
    # The graph comes first, so that a model which can be found has one.
    if isinstance(encoder, TransformerEncoder) and (converted := encoder.converted_folder):
        _copy(converted, _all_files(converted), bundle / "onnx" / converted.name)
    if "revision" in encoder.identity:
        return _add_from_hub(bundle, encoder, saved_revision)

    spec = Spec.parse(encoder.spec)
    if spec.folder:
        source = spec.folder
        target = place_in(bundle, source, encoder.identity)
    else:
        source = _downloaded_folder(spec)
        target = bundle / spec.prefix / source.name
    _copy(source, _all_files(source, except_in=bundle), target)
    return target


def _add_from_hub(bundle: Path, encoder: SpecEncoder, saved_revision: str | None) -> Path:
    commit = encoder.identity["revision"]
    source = hub.model_folder(encoder.spec, commit, with_code="code" in encoder.identity)
    target = snapshot_in(bundle, encoder.spec, commit)
    _copy(source, hub.needed_files(source), target)

    names = ref_names(source)
    if saved_revision and saved_revision != commit:
        names.append(saved_revision)  # That one has the same files, and the index will ask for it.
    for name in names:
        with staged(refs_beside(target) / name) as draft:
            draft.write_text(commit, "ascii")
    return target


def _add_verifier(bundle: Path, files: ModelFiles) -> None:
    report(f"Bundling {files.name}", 0)
    converted = PairClassifier(files).folder
    _copy(converted, _all_files(converted), bundle / "onnx" / converted.name)
    _copy(files.folder, hub.needed_files(files.folder), snapshot_in(bundle, files.name, entailment.REVISION))


def _downloaded_folder(spec: Spec) -> Path:
    """Return the folder of USE or LASER from the web."""
    # These are slow to import, and each needs packages that may be missing.
    from cince_index.encoders.paper.download import downloaded_folder

    if spec.prefix == "use":
        from cince_index.encoders.paper import use

        return downloaded_folder(spec.source or use.HUB + use.DEFAULT_HANDLE, kind="use")

    from cince_index.encoders.paper import laser

    return downloaded_folder(spec.source or laser.ADDRESS, kind="laser")


def _all_files(folder: Path, *, except_in: Path | None = None) -> list[Path]:
    """Return the files at any depth, also behind links, but not git's or those of a subfolder `except_in`."""
    files = []
    for path in folder.iterdir():
        if path.name == ".git" or path == except_in:
            continue
        files += _all_files(path, except_in=except_in) if path.is_dir() else [path]
    return files


def _copy(source: Path, files: list[Path], target: Path) -> None:
    """Make `target` hold these files of the `source` folder. It appears whole or not at all."""
    names = [file.relative_to(source) for file in files]

    def fill(draft: Path) -> None:
        for name in names:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            # This follows links, and drops the permissions of a private cache.
            shutil.copyfile(source / name, draft / name)

    def is_intact(copy: Path) -> bool:
        same, _different, _missing = filecmp.cmpfiles(source, copy, names, shallow=False)
        return len(same) == len(names)

    filled_once(target, fill, is_intact)
