"""Times each feature through each interface that offers it, on a small input and a tenfold one.

python benchmarks/features.py [FEATURE...] [--size 1000]

The records are sentences of film and product reviews, on which no search setting or speed-up was tuned.
Short texts are the worst case for an adapter, as the encoders then take least of the time.
"""

import json
import os
import random
import shutil
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"

from common import Timer, argument_parser, print_header, print_row, processor_name, race, read_columns
from interfaces import Command, Haystack, Http, LangChain, LlamaIndex, Mteb, Python

from cince_index import Index

QUERY_FEATURES = ["search", "filter", "page", "explain", "paraphrases"]
FEATURES = ["index", "sync", *QUERY_FEATURES, "duplicates", "refit", "export", "eval"]
QUERIES_PER_TURN = 20
TURNS = 16
LOOKUPS = 80
COMMAND_TURNS = 6  # of one query each
QUERY_WORDS = 6
INTERFACES = {
    "Python": Python(),
    "command": Command(),
    "LangChain": LangChain(),
    "LlamaIndex": LlamaIndex(),
    "Haystack": Haystack(),
    "HTTP": Http(),
    "mteb": Mteb(),
}


class Corpus:
    def __init__(self, texts, folder):
        self.texts = texts
        self.ids = [str(number) for number in range(len(texts))]
        self.metadatas = [{"tenth": number % 10} for number in range(len(texts))]
        self.rows = list(zip(self.ids, self.texts, self.metadatas, strict=True))
        self.file = folder / "records.jsonl"
        self.write_file()

    def write_file(self, ending=""):
        """Give every hundredth text an ending, for a sync to find."""
        texts = [text + ending * (number % 100 == 0) for number, text in enumerate(self.texts)]
        rows = zip(self.ids, texts, self.metadatas, strict=True)
        write_lines(self.file, [{"id": id, "text": text, **metadata} for id, text, metadata in rows])

    def write_judged_set(self, folder):
        """Ask for every tenth record by its first words."""
        asked = self.rows[::10]
        (folder / "qrels").mkdir(parents=True)
        write_lines(folder / "corpus.jsonl", [{"_id": id, "text": text} for id, text, _ in self.rows])
        queries = [{"_id": f"q{id}", "text": first_words(text)} for id, text, _ in asked]
        write_lines(folder / "queries.jsonl", queries)
        judgements = [f"q{id}\t{id}\t1\n" for id, _, _ in asked]
        (folder / "qrels/test.tsv").write_text("".join(["query-id\tcorpus-id\tscore\n", *judgements]))
        return folder


def write_lines(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))


def first_words(text):
    return " ".join(text.split()[:QUERY_WORDS])


def sentences():
    texts = [
        text for name in ("mr", "subj", "cr") for text in read_columns(f"classification/{name}/all.tsv")[1]
    ]
    distinct = list(dict.fromkeys(texts))
    random.Random(0).shuffle(distinct)
    return distinct


def offering(feature):
    """Return the interfaces' methods for a feature. Some have them only while they are open."""
    return {name: getattr(one, feature) for name, one in INTERFACES.items() if hasattr(one, feature)}


def milliseconds(function, *arguments):
    with Timer() as timer:
        function(*arguments)
    return 1000 * timer.seconds


def time_indexing(corpus, scratch):
    times = {name: milliseconds(index, corpus, scratch / name) for name, index in offering("index").items()}
    server = INTERFACES["HTTP"]
    Index.open_or_create(scratch / "HTTP").close()
    with server.open(scratch / "HTTP"):
        times["HTTP"] = milliseconds(server.add, corpus)
    return times


def time_queries(feature, unseen):
    """The interfaces take turns. Each figure is the mean of its turns' medians."""
    queries = unseen[:LOOKUPS] if feature == "paraphrases" else [first_words(text) for text in unseen]
    turns = [queries[turn::TURNS] for turn in range(TURNS)]
    contestants = offering(feature)
    command = {"command": contestants.pop("command")}
    times = race(contestants, turns) | race(command, [[query] for query in queries[:COMMAND_TURNS]])
    return {name: fmean(medians) for name, medians in times.items()}


def time_once(feature, corpus, scratch):
    times = {}
    for name, function in offering(feature).items():
        arguments = []
        if feature == "sync":
            corpus.write_file(ending=f" ({name})")
            arguments = [corpus.file]
        elif feature == "export":
            arguments = [scratch / f"{name}-export"]
        elif feature == "eval":
            shutil.rmtree(Path(os.environ["CINCE_CACHE"], "evaluation"), ignore_errors=True)
            arguments = [corpus.write_judged_set(scratch / f"{name}-set")]
        times[name] = milliseconds(function, *arguments)
    return times


def measure(features, texts, unseen, scratch):
    """Yield each feature, with the milliseconds that it takes through each interface."""
    corpus = Corpus(texts, scratch)
    if "index" in features:
        yield "index", time_indexing(corpus, scratch)
    folder = scratch / "command"
    Index.from_files(corpus.file, folder).close()
    with ExitStack() as stack:
        for open_on in offering("open").values():
            stack.enter_context(open_on(folder))
        for feature in features:
            if feature in QUERY_FEATURES:
                yield feature, time_queries(feature, unseen)
            elif feature != "index":
                yield feature, time_once(feature, corpus, scratch)


def shown(milliseconds):
    return f"{milliseconds:.3g} ms" if milliseconds < 999 else f"{milliseconds / 1000:.3g} s"


def print_table(results):
    print_header("Feature", "Interface", "Small", "Of Python", "Tenfold", "Of Python", "Growth")
    for feature, (small, large) in results.items():
        for name in small:
            cells = [(shown(times[name]), times[name] / times["Python"]) for times in (small, large)]
            print_row(feature, name, *cells[0], *cells[1], f"{large[name] / small[name]:.1f}")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("features", nargs="*", metavar="FEATURE", help=", ".join(FEATURES))
    parser.add_argument("--size", type=int, default=1000, help="the number of records in the small input")
    arguments = parser.parse_args()
    if not set(arguments.features) <= set(FEATURES):
        parser.error(f"The features are {', '.join(FEATURES)}.")
    print(processor_name())
    texts = sentences()
    unseen = [texts.pop() for _ in range(TURNS * QUERIES_PER_TURN)]
    results = defaultdict(list)
    with TemporaryDirectory() as cache:
        os.environ["CINCE_CACHE"] = cache  # `eval` mustn't find vectors there.
        Index.build(unseen).paraphrases("no " + unseen[0])  # This converts the models.
        for size in (arguments.size, 10 * arguments.size):
            with TemporaryDirectory() as scratch:
                for feature, times in measure(
                    arguments.features or FEATURES, texts[:size], unseen, Path(scratch)
                ):
                    results[feature].append(times)
    print_table(results)


if __name__ == "__main__":
    main()
