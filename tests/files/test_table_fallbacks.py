"""Tables without an evident text column, and cells that only look like text."""

import openpyxl
import pytest

from cince_index import InputError

FOOTNOTE = "All figures are before tax and leave out the sales between zones"


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("part,torque\nstem,5\nseat,\n", ["part: stem\ntorque: 5", "part: seat"]),
        ("pro,con\nIt is very fast,It is far too loud\n", ["pro: It is very fast\ncon: It is far too loud"]),
        (",2022,2023\nNorth,1,2\n", ["North\n2022: 1\n2023: 2"]),
        (
            "part,status\nstem,Sold out until the spring\nseat,Sold out until the spring\n",
            [
                "part: stem\nstatus: Sold out until the spring",
                "part: seat\nstatus: Sold out until the spring",
            ],
        ),
        (
            "part,remark\nstem,\nseat,\nbell,Ask the shop about it\n",
            ["part: stem", "part: seat", "part: bell\nremark: Ask the shop about it"],
        ),
        (
            "age,How did you like it?,What would you change?\n30,I liked it a lot,Not a thing really\n",
            ["age: 30\nHow did you like it?: I liked it a lot\nWhat would you change?: Not a thing really"],
        ),
        ("Stock in May\n\npart,count,shelf\nstem,5,B\n", ["Stock in May", "part: stem\ncount: 5\nshelf: B"]),
        ("sep=;\na;b;c\nx;5;20\n", ["a: x\nb: 5\nc: 20"]),
        (
            f"zone,sales\nNorth,5\nSouth,6\n{FOOTNOTE},\n",
            ["zone: North\nsales: 5", "zone: South\nsales: 6", f"zone: {FOOTNOTE}"],
        ),
    ],
    ids=range(9),
)
def test_a_row_is_its_cells_with_their_names(read_texts, content, texts):
    assert read_texts("a.csv", content) == texts


def test_what_may_be_a_second_header_is_named_and_kept(read_texts, notes):
    assert (
        len(read_texts("a.csv", "part,count,price\nstem,5,20\n\nShops\nshop,staff,rent\nNorth,3,900\n")) == 4
    )
    assert any("another table begins at line 5" in note for note in notes)


def test_such_a_row_keeps_its_id_and_its_cells_as_metadata(read_file):
    [entry] = read_file("a.jsonl", '{"id": "s1", "part": "stem", "sizes": [4, 5]}')
    assert entry.id == "s1"
    assert entry.texts == ["id: s1\npart: stem\nsizes: 4\n5"]
    assert entry.metadata == {"part": "stem", "sizes": [4, 5], "line": 1}


def test_a_dash_is_an_empty_cell(read_file):
    entries = read_file("a.csv", "text,loss,rhesus\nNorth,-5,+\nSouth,—,-\nEast, – ,-\nWest,—,—\n")
    assert [entry.metadata.get("loss") for entry in entries] == [-5, None, None, None]
    assert [entry.metadata.get("rhesus") for entry in entries] == ["+", "-", "-", None]


def test_a_workbook_s_escapes_are_undone_and_its_missing_results_named(read_texts, notes, tmp_path):
    save_workbook(tmp_path / "a.xlsx", Parts=[["text", "sum"], ["One_x000D_\nTwo", 2]])
    assert read_texts("a.xlsx") == ["One\nTwo"]
    assert not any("Formulas" in note for note in notes)
    save_workbook(tmp_path / "a.xlsx", Parts=[["text", "sum"], ["One", "=1+1"]])
    assert read_texts("a.xlsx") == ["One"]
    assert any("Formulas without a stored result" in note for note in notes)


@pytest.mark.parametrize("choices", [{}, {"text": ["text"]}])
def test_a_sheet_that_has_lost_its_text_column_fails_the_file(read_file, tmp_path, choices):
    save_workbook(tmp_path / "a.xlsx", Good=[["text"], ["Cats"]], Bad=[["txt", "n"], ["Dogs", 1]])
    with pytest.raises(InputError, match=r"Sheet 'Bad'.*'text'.*'txt'"):
        read_file(
            "a.xlsx", earlier_columns={"Good": {"text": ["text"]}, "Bad": {"text": ["text"]}}, **choices
        )
