"""Score CINCE with mteb, on one of its tasks or on a BEIR folder: python examples/mteb_scores.py SciFact"""

import argparse
from pathlib import Path

import mteb

from cince_index import CinceModel
from cince_mteb import CinceEncoder, CinceSearch, beir_task

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("task", help="the name of an mteb task, or a BEIR folder")
parser.add_argument("--preset", default="default", choices=["default", "fast", "best"])
arguments = parser.parse_args()

if Path(arguments.task).is_dir():
    task = beir_task(arguments.task)
else:
    task = mteb.get_task(arguments.task, languages=["eng"], exclusive_language_filter=True)

models = {"general fit": CinceEncoder(CinceModel.general(arguments.preset))}
if isinstance(task, mteb.abstasks.AbsTaskRetrieval):
    models["portable vector"] = CinceSearch(arguments.preset, vector_only=True)
    models["Index.search"] = CinceSearch(arguments.preset)

for label, model in models.items():
    [result] = mteb.evaluate(model, task, cache=None, show_progress_bar=False).task_results
    print(f"{label}: {task.metadata.main_score} {100 * result.get_score():.2f}")
