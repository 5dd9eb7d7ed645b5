"""Measures whether splitting files into passages loses answers.

python benchmarks/passages.py [PRESET]

XQuAD's paragraphs are indexed as records, and then joined into text files that are split into passages.
The pages of awsdocs are written out as files, and ranked by their best passages.
"""

import tempfile
import textwrap
from collections import Counter
from pathlib import Path

from common import K, argument_parser, data_path, hit_ids, ndcg, print_row, query_texts, retrieval_set

from cince_index import CinceModel, Index, document_of

WORDS_PER_FILE = 3000


def with_blank_lines(paragraphs):
    return "\n\n".join(paragraphs)


def wrapped(paragraphs):
    wrapper = textwrap.TextWrapper(80, break_long_words=False, break_on_hyphens=False)
    return with_blank_lines(wrapper.fill(paragraph) for paragraph in paragraphs)


def one_per_line(paragraphs):
    return "\n".join(paragraphs)


LAYOUTS = {
    "blank lines between paragraphs": with_blank_lines,
    "the same, wrapped at 80 columns": wrapped,
    "a paragraph on each line": one_per_line,
}


def single_spaced(text):
    return " ".join(text.split())


def group_into_files(paragraphs):
    """Return the ids of each file's paragraphs."""
    files = [[]]
    words_in_file = 0
    for id, text in paragraphs.items():
        if words_in_file >= WORDS_PER_FILE:
            files.append([])
            words_in_file = 0
        files[-1].append(id)
        words_in_file += len(text.split())
    return files


def write_files(folder, paragraphs, layout):
    """Write the files. Return, by name, the id of the paragraph that each of a file's words is from."""
    origins = {}
    for number, ids in enumerate(group_into_files(paragraphs)):
        path = folder / f"{number}.txt"
        path.write_text(layout([paragraphs[id] for id in ids]), "utf-8")
        word_origins = []
        for id in ids:
            word_origins.extend(id for _ in paragraphs[id].split())
        origins[path.name] = word_origins
    return origins


def main_paragraph(hit, folder, origins):
    """Return the id of the paragraph that gives the passage most of its words."""
    name = Path(hit.metadata["source"]).name
    file_text = single_spaced((folder / name).read_text("utf-8"))
    passage = single_spaced(hit.text)
    first_word = file_text.count(" ", 0, file_text.index(passage))
    word_origins = origins[name][first_word : first_word + len(passage.split())]
    [(id, _)] = Counter(word_origins).most_common(1)
    return id


def index_and_search(source, queries, encoders):
    """Return the number of records that the source makes, and each query's top hit among them."""
    with Index.from_files(source, encoders=encoders) as index:
        return len(index), [hits[0] for hits in index.search_many(queries, k=1)]


def share_right(dataset, top_ids):
    right = sum(id in query.grades for id, query in zip(top_ids, dataset.queries, strict=True))
    return f"{right / len(dataset.queries):.1%}"


def pages_by_best_passage(dataset, suffix, model):
    """Return the number of passages, and nDCG@10 of the pages."""
    with tempfile.TemporaryDirectory() as folder:
        ids = {f"{number}{suffix}": id for number, id in enumerate(dataset.documents)}
        for name, id in ids.items():
            Path(folder, name).write_text(dataset.documents[id], "utf-8")
        with Index.from_files(folder, model=model) as index:
            found = index.search_many(query_texts(dataset), K, group_by=document_of)
            rankings = [[ids[Path(hit.metadata["source"]).name] for hit in hits] for hits in found]
            return len(index), ndcg(dataset, rankings)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("encoders", nargs="?", default="default")
    encoders = parser.parse_args().encoders

    dataset = retrieval_set("xquad-en")
    paragraphs = {id: single_spaced(text) for id, text in dataset.documents.items()}
    queries = [single_spaced(query) for query in query_texts(dataset)]
    print_row(f"{len(queries):,} questions", "Records", "Top hit from the right paragraph")

    records, hits = index_and_search(data_path("retrieval/xquad-en/corpus.jsonl"), queries, encoders)
    print_row("each paragraph a record", records, share_right(dataset, hit_ids(hits)))
    for name, layout in LAYOUTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            origins = write_files(folder, paragraphs, layout)
            records, hits = index_and_search(folder, queries, encoders)
            top_ids = [main_paragraph(hit, folder, origins) for hit in hits]
        print_row(name, records, share_right(dataset, top_ids))

    awsdocs = retrieval_set("awsdocs")
    model = CinceModel.general(encoders)  # The same for both, and fitted on neither.
    print_row("awsdocs", "Records", "nDCG@10")
    print_row("as plain text", *pages_by_best_passage(awsdocs, ".txt", model))
    print_row("as Markdown", *pages_by_best_passage(awsdocs, ".md", model))


if __name__ == "__main__":
    main()
