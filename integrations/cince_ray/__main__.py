"""Runs `python -m cince_ray SOURCE TARGET`, which encodes Parquet files on Ray."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from cince_index import CinceError, CinceModel, InputError
from cince_ray.datasets import fit
from cince_ray.job import Job

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def main(
    source: Annotated[str, Argument(help="A Parquet file or a folder of them, as a path or a URI.")],
    target: Annotated[str, Argument(help="A new folder, or that of an unfinished run.")],
    column: Annotated[str, Option(help="The column of texts.")] = "text",
    model: Annotated[Path | None, Option(help="A saved model to use, in place of a fit.")] = None,
    encoders: Annotated[str, Option(help="For the fit: presets and encoders, with commas.")] = "default",
    dim: Annotated[int | None, Option(help="For the fit: the vectors' width.")] = None,
    address: Annotated[str, Option(envvar="RAY_ADDRESS", help="The cluster's address.")] = "local",
    workers: Annotated[int | None, Option(min=1, help="Actors; one per core or GPU by default.")] = None,
    num_cpus: Annotated[float | None, Option(min=0, help="CPUs that each actor reserves.")] = None,
    num_gpus: Annotated[float, Option(min=0, help="GPUs that each actor reserves.")] = 0,
    rows_per_file: Annotated[int, Option(min=1, help="Rows count as finished a file at a time.")] = 25_000,
) -> None:
    """Fit a model on SOURCE's texts, and write it and the rows with their vectors to TARGET.

    After a crash, the same command carries on from the finished files.
    """
    pool_options: dict[str, Any] = {"workers": workers, "num_cpus": num_cpus, "num_gpus": num_gpus}
    encoder_names = [name.strip() for name in encoders.split(",")]
    try:
        if model and (encoder_names != ["default"] or dim is not None):
            raise InputError("--encoders and --dim are for a new fit. Leave them out, or leave out --model.")
        given_model = CinceModel.load(model) if model else None
        fingerprint = given_model.fingerprint if given_model else None
        job = Job(source, target, column, {"model": fingerprint, "encoders": encoder_names, "dim": dim})
        if not job.finished:
            _connect(address)
            job_model = given_model or job.saved_model()
            if job_model is None:
                job_model = fit(job.read(), column, encoder_names, dim, **pool_options)
            job.run(job_model, rows_per_file=rows_per_file, **pool_options)
    except (CinceError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from error
    typer.echo(f"{job.rows:,} rows and their model are in {target!r}.", err=True)


def _connect(address: str) -> None:
    """Join the cluster at `address`, or start one on this machine for "local"."""
    if address == "local":
        # Despite its name, this keeps Ray on the loopback address on any system.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray  # Ray reads those variables on import.

    ray.init(address, include_dashboard=False)


if __name__ == "__main__":
    app(prog_name="python -m cince_ray")
