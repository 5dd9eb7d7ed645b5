"""Defines `cince train`, which makes an encoder from the user's own data."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cince_index.cli.console import progress_bar, say

app = typer.Typer(
    help="Train an encoder. Its folder works wherever an encoder is named.", no_args_is_help=True
)

Texts = Annotated[
    list[Path],
    typer.Argument(help="Files with a text on each line, or .tsv, .csv or .jsonl files with a `text` field."),
]
Out = Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write the encoder.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an encoder that is already there.")]
Seed = Annotated[int, typer.Option(help="Seeds all that is random.")]


@app.command("word-trigram")
def word_trigram(
    pairs: Annotated[
        list[Path],
        typer.Argument(help=".tsv, .csv or .jsonl files with two texts of one meaning on each row."),
    ],
    out: Out,
    parts: Annotated[
        Literal["words", "trigrams", "both"], typer.Option(help="Which vectors to average.")
    ] = "both",
    epochs: Annotated[int, typer.Option(help="Passes over the pairs.")] = 4,
    mega_batch: Annotated[int, typer.Option(help="Batches of 100 pairs to search for negatives.")] = 40,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Learn word and character-trigram vectors from paraphrases."""
    from cince_index.training import read_pairs, train_word_trigram

    with progress_bar():
        train_word_trigram(
            read_pairs(*pairs),
            out,
            parts=parts,
            epochs=epochs,
            mega_batch=mega_batch,
            seed=seed,
            overwrite=overwrite,
        )
    _announce(out)


@app.command()
def cosal(
    texts: Texts,
    vectors: Annotated[
        str,
        typer.Option(
            metavar="FILE", help="A GloVe or fastText text file, or a transformer's name or folder."
        ),
    ],
    out: Out,
    overwrite: Overwrite = False,
) -> None:
    """Weigh existing word vectors by their salience in your texts."""
    from cince_index.training import read_texts, train_cosal

    with progress_bar():
        train_cosal(read_texts(*texts), out, vectors=vectors, overwrite=overwrite)
    _announce(out)


@app.command()
def diffcse(
    texts: Texts,
    base: Annotated[str, typer.Option(metavar="MODEL", help="A masked language model's name or folder.")],
    out: Out,
    generator: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The model that rewrites tokens, if not the base.")
    ] = None,
    epochs: Annotated[float, typer.Option(help="Passes over the texts; may be a fraction.")] = 1,
    batch_size: Annotated[int, typer.Option(help="Texts to tell apart in each step.")] = 64,
    learning_rate: Annotated[float, typer.Option(help="At the start; it falls to 0.")] = 3e-5,
    detection_weight: Annotated[float, typer.Option(help="Of the detection loss; 0 gives SimCSE.")] = 0.005,
    bfloat16: Annotated[bool, typer.Option("--bfloat16", help="Train in mixed precision.")] = False,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Turn a masked language model into a sentence encoder. Repeat an interrupted command to resume it."""
    from cince_index.training import read_texts, train_diffcse

    with progress_bar():
        train_diffcse(
            read_texts(*texts),
            out,
            base=base,
            generator=generator,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            detection_weight=detection_weight,
            bfloat16=bfloat16,
            seed=seed,
            overwrite=overwrite,
        )
    _announce(out)


def _announce(out: Path) -> None:
    say(f"Wrote the encoder to {out.resolve()}. Name that folder in --encoders to use it.")
