"""Runs DiffCSE on transformers' Trainer, which brings checkpoints, resuming and mixed precision."""

import json
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import torch
import xxhash
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, Transformer
from transformers import (
    AutoModelForMaskedLM,
    DataCollatorWithPadding,
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainingArguments,
    set_seed,
)

from cince_index.encoders.trained.lexicon import without_surrogates
from cince_index.errors import EncoderError, InputError
from cince_index.files import PathLike
from cince_index.progress import report
from cince_index.runtime.quiet import no_progress_bars, no_warnings
from cince_index.training.diffcse_model import DiffCSE, Generator
from cince_index.training.pretrained import pretrained_model, pretrained_tokenizer

WINDOW_TOKENS = 32
CHECKPOINT_STEPS = 200


class Settings(NamedTuple):
    """Holds the options of `train_diffcse` that decide the trained weights."""

    base: str
    generator: str
    epochs: float
    batch_size: int
    learning_rate: float
    detection_weight: float
    bfloat16: bool
    seed: int


class _ReportProgress(TrainerCallback):
    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        report("Training steps", state.global_step, state.max_steps)


def checkpoints_folder(out: PathLike, settings: Settings, texts: list[str]) -> Path:
    """Return a folder beside `out`, named after all that decides the run, so that no other resumes it."""
    digest = xxhash.xxh32_hexdigest(json.dumps([settings, texts]).encode())
    return Path(f"{Path(out).resolve()}.checkpoints-{digest}")


def train(settings: Settings, texts: list[str], checkpoints: Path, folder: Path) -> None:
    """Train, from the last whole checkpoint if there is one, and write the encoder into `folder`."""
    set_seed(settings.seed)
    tokenizer = pretrained_tokenizer(settings.base)
    if tokenizer.mask_token_id is None:
        raise EncoderError(f"{settings.base} has no mask token. Pass a masked language model, such as BERT.")
    examples = training_examples(texts, tokenizer)
    generator = _load_generator(settings.generator, tokenizer) if settings.detection_weight else None
    model = DiffCSE(pretrained_model(settings.base), generator, settings.detection_weight)

    trainer = Trainer(
        model=model,
        args=_training_arguments(settings, len(examples), checkpoints),
        data_collator=DataCollatorWithPadding(tokenizer),
        train_dataset=examples,
        callbacks=[_ReportProgress()],
    )
    trainer.remove_callback(PrinterCallback)
    trainer.train(resume_from_checkpoint=_last_checkpoint(checkpoints))
    if not all(weights.isfinite().all() for weights in model.encoder.parameters()):
        raise InputError("Training diverged. Lower the learning rate.")
    _save_encoder(model.encoder, tokenizer, folder)


def training_examples(texts: list[str], tokenizer: Any) -> list[dict[str, list[int]]]:
    """Return one example for each distinct window of the texts, so that the end of a long text counts too."""
    windows = tokenizer(
        [without_surrogates(text) for text in texts],
        truncation=True,
        max_length=WINDOW_TOKENS,
        return_overflowing_tokens=True,
    )
    # A last window of just "." recurs, and would be its own negative.
    distinct_windows = dict.fromkeys(tuple(ids) for ids in windows["input_ids"])
    special_ids = set(tokenizer.all_special_ids)
    examples = []
    for ids in distinct_windows:
        special_tokens_mask = [int(token_id in special_ids) for token_id in ids]
        if not all(special_tokens_mask):
            examples.append({"input_ids": list(ids), "special_tokens_mask": special_tokens_mask})
    if len(examples) < 2:
        raise InputError(
            "The base model can't read these texts or tell them apart. Use one for their language."
        )
    return examples


def _training_arguments(settings: Settings, example_count: int, checkpoints: Path) -> TrainingArguments:
    on_cpu = not torch.accelerator.is_available()
    return TrainingArguments(
        output_dir=str(checkpoints),
        num_train_epochs=settings.epochs,
        per_device_train_batch_size=min(settings.batch_size, example_count),
        dataloader_drop_last=True,  # BatchNorm and in-batch negatives both need a full batch.
        dataloader_pin_memory=not on_cpu,
        learning_rate=settings.learning_rate,
        bf16=settings.bfloat16,
        use_cpu=on_cpu,
        seed=settings.seed,
        save_steps=CHECKPOINT_STEPS,
        save_total_limit=1,
        logging_strategy="no",
        disable_tqdm=True,
        report_to="none",
    )


def _load_generator(name: str, base_tokenizer: Any) -> Generator:
    if pretrained_tokenizer(name).get_vocab() != base_tokenizer.get_vocab():
        raise EncoderError(
            f"The generator {name} has another vocabulary than the base. Pass one that shares it."
        )
    advice = "Pass as --generator a masked language model with the same vocabulary."
    model = pretrained_model(name, AutoModelForMaskedLM, advice=advice)
    return Generator(model, base_tokenizer.mask_token_id)


def _last_checkpoint(checkpoints: Path) -> str | None:
    """Return the folder of the latest whole checkpoint, or None if there is none."""
    # The state file is written last, so a checkpoint that was cut short lacks it or has it empty.
    state_files = checkpoints.glob("checkpoint-*/trainer_state.json")
    complete = [file.parent for file in state_files if file.stat().st_size > 0]
    if not complete:
        return None
    return str(max(complete, key=lambda folder: int(folder.name.removeprefix("checkpoint-"))))


def _save_encoder(encoder: Any, tokenizer: Any, folder: Path) -> None:
    """Write the encoder alone as a sentence-transformers model, pooled by its raw first token."""
    with (
        no_warnings(),
        no_progress_bars(),
        tempfile.TemporaryDirectory(dir=folder.parent, ignore_cleanup_errors=True) as scratch,
    ):
        encoder.save_pretrained(scratch)
        tokenizer.save_pretrained(scratch)
        modules = [Transformer(scratch), Pooling(encoder.config.hidden_size, "cls")]
        SentenceTransformer(modules=modules, device="cpu").save(str(folder), create_model_card=False)
