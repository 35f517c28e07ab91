"""What the reader makes of files, with no warehouse."""

from pathlib import Path

import pytest

from plait.diagnostics import PlaitError
from plait.seeds import Column, read_seed
from plait.seeds.settings import KEYS

FEES = [("Zürich", "1.5"), ("Oslo", "12.25")]


@pytest.fixture
def read(tmp_path):
    def read(content, **config):
        path = tmp_path / "fees.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_seed(str(path), "fees.csv", config)

    return read


@pytest.fixture
def column(read):
    """A file whose column `x` holds these cells, given with `|` between them."""

    def column(cells, **config):
        return read("id,x\n" + "".join(f'{n},"{cell}"\n' for n, cell in enumerate(cells.split("|"))), **config)

    return column


def values(seed):
    return "|".join(row[1] or "" for row in seed.rows())


def notes(seed):
    return [(note.severity, note.code, note.place.line) for note in seed.notes]


@pytest.mark.parametrize(
    "content",
    [
        "town,fee\rZürich,1.5\rOslo,12.25",
        "town,fee\r\nZürich,1.5\nOslo,12.25\r\n\r\n",
        '"town","fee"\nZürich,1.5\nOslo,12.25\n'.encode("utf-8-sig"),
        "town;fee\r\nZürich;1,5\r\nOslo;12,25\r\n".encode("cp1252"),
        "town\tfee\r\nZürich\t1.5\r\nOslo\t12.25\r\n".encode("utf-16"),
        "town|fee\nZürich|1.5\n  \nOslo|12.25\n",
        "sep=;\ntown;fee\nZürich;1,5\nOslo;12,25\n",
        "\n\ntown,fee,\nZürich,1.5,\nOslo,12.25,\n",
        "town,fee\nZürich,1.5,\nOslo,12.25,\n",
        'town , fee\n"Zürich" , 1.5\n Oslo , "12.25" \n',
        'town,fee\nZürich,"1,5"\nOslo,"12,25"\n',
        "town,fee\nZürich\0\0,€1.5\nOslo,€12.25\n",
        "Fees for 2026,\n,\ntown,fee\nZürich,1.5\n\nOslo,12.25\n",
        "Fees, net, for 2026\n\ntown;fee\nZürich;1,5\nOslo;12,25\n",
        "# Exported: 2026-01-05\n# By: billing\ntown,fee\nZürich,1.5\nOslo,12.25\n",
        "```csv\ntown,fee\nZürich,1.5\nOslo,12.25\n```\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    seed = read(content)
    assert [(column.name, column.kind) for column in seed.columns] == [("town", "text"), ("fee", "double")]
    assert list(seed.rows()) == FEES
    assert {note.code for note in seed.notes} <= {"seed-title-rows"}


@pytest.mark.parametrize(
    ("cells", "kind", "loaded"),
    [
        ("1|-2| 3 |null|NULL|", "integer", "1|-2|3|||"),
        ("|", "integer", "|"),
        ("1.0|2.00|1.2E+1", "integer", "1|2|12"),
        ("2147483647|-2147483648", "integer", None),
        ("2147483648", "bigint", None),
        ("9223372036854775808", "decimal", None),
        ("9" * 39, "text", None),
        ("1.5|2|1e-5|NaN|12E3", "double", None),
        ("0.30000000000000004|101.349998474121094", "double", None),
        ("12345678901234567.89|1", "decimal", None),
        ("9007199254740993|0.5", "decimal", None),
        ("1.234567890123456789|0", "decimal", None),
        ("9007199254740993|0.33333333333333333333", "decimal", None),
        ("1e-400|0.5", "text", None),
        ("1,234.5|(20)|3-|−4|1'000|1,23,456", "double", "1234.5|-20|-3|-4|1000|123456"),
        ("1,234|12", "integer", "1234|12"),
        ("1.234,5|1\u00a0000", "double", "1234.5|1000"),
        ("$5|$-1.50", "double", "5|-1.50"),
        ("+5|-3", "integer", "5|-3"),
        *((cells, "text", None) for cells in ("01730|94016", "12E3|45E6", "+15550100", "555 123 456", "Nan", "1_000")),
        *((cells, "text", None) for cells in ("$5|€5", "192.168.100.200", "1.2.24|1.3.24", " a |None|NA", "yes|no")),
        ("true|FALSE", "boolean", None),
        ("2024-01-05|2024-2-9", "date", "2024-01-05|2024-02-09"),
        ("2024-01-05 10:00:00", "timestamp", None),
        ("2024-01-05T10:00:00Z|2024-01-05T10:00:00.5", "timestamp", "2024-01-05 10:00:00|2024-01-05 10:00:00.500000"),
        ("2024-01-05T01:00:00+05:30|2024-01-05T23:00-0100", "timestamp", "2024-01-04 19:30:00|2024-01-06 00:00:00"),
        ("2024-01-05T10:00:00+02:00|2024-01-05T10:00:00", "text", None),
        ("2024-01-05T10:00:00.123456789", "text", None),
        ("2024-01-05|2024-01-05 10:00:00", "text", None),
        ("2023-02-29", "text", None),
        ("05/01/2024|28/03/2024", "date", "2024-01-05|2024-03-28"),
        ("1/5/2024 1:05 PM|3/28/2024 12:00 AM", "timestamp", "2024-01-05 13:05:00|2024-03-28 00:00:00"),
        ("05.01.2024", "date", "2024-01-05"),
        ("2024/1/5", "date", "2024-01-05"),
        ("5 Jan 2024|March 28th, 2024|01-DEC-2024", "date", "2024-01-05|2024-03-28|2024-12-01"),
    ],
)
def test_types_and_values(column, cells, kind, loaded):
    seed = column(cells)
    assert (seed.columns[1].kind, values(seed), notes(seed)) == (kind, loaded or cells, [])


@pytest.mark.parametrize(
    ("declared", "cells", "loaded"),
    [
        ("varchar(5)", "007| 1.0|null", "007| 1.0|"),
        ("bigint", "007|8", "007|8"),
        ("int", "1,000|2.0", "1000|2"),
        ("numeric(10,2)", "1.234,50", "1234.50"),
        ("date", "20240131|2024-02-01", "2024-01-31|2024-02-01"),
        ("date", "31.01.2024", "2024-01-31"),
        ("timestamp", "2024-01-05 10:00:00+02|2024-01-05 10:00:00 UTC", "2024-01-05 08:00:00|2024-01-05 10:00:00 UTC"),
        ("timestamptz", "2024-01-05 10:00:00+02", "2024-01-05 10:00:00+02"),
        ("boolean", "yes| no", "yes|no"),
    ],
)
def test_declared_types(column, declared, cells, loaded):
    assert values(column(cells, column_types={"x": declared})) == loaded


@pytest.mark.parametrize(
    ("content", "note", "setting", "rows"),
    [
        (
            "d\n01/01/2024\n05/01/2024\n",
            ("warning", "seed-ambiguous-date", 3),
            {"plait_date_order": "mdy"},
            [("2024-01-01",), ("2024-05-01",)],
        ),
        ("d\n28/3/24\n", ("warning", "seed-ambiguous-date", 2), {"plait_date_order": "dmy"}, [("2024-03-28",)]),
        (
            "a;n\nx;7\ny;1.234\n",
            ("error", "seed-ambiguous-number", 3),
            {"plait_decimal_mark": ","},
            [("x", "7"), ("y", "1234")],
        ),
        (
            "a,n\nx,1\ny,4\nTotal,5\n",
            ("error", "seed-total-row", 4),
            {"plait_footer_rows": 1},
            [("x", "1"), ("y", "4")],
        ),
        ("a,n\nx,1\nSource: survey\n", ("error", "seed-short-row", 3), {"plait_footer_rows": 1}, [("x", "1")]),
        (
            "w,h\nkg,cm\n1,2\n3,4\n5,6\n",
            ("error", "seed-units-row", 2),
            {"plait_data_line": 3},
            [("1", "2"), ("3", "4"), ("5", "6")],
        ),
        ("item,cost\n,$\na,2\n", ("error", "seed-units-row", 2), {"plait_data_line": 3}, [("a", "2")]),
        (
            "Size,,Cost,\nw,h,net,tax\n1,2,3,4\n",
            ("error", "seed-ambiguous-header", 1),
            {"plait_header_line": 2},
            [("1", "2", "3", "4")],
        ),
        (
            "n\n1\nn/a\n3\n",
            ("warning", "seed-stray-text", 3),
            {"plait_null_values": ["N/A"]},
            [("1",), (None,), ("3",)],
        ),
        ("a,b\n1,2\n,\n", ("warning", "seed-empty-row", 3), {"plait_footer_rows": 1}, [("1", "2")]),
    ],
)
def test_what_is_ambiguous_names_its_line_and_the_setting_that_settles_it(read, content, note, setting, rows):
    seed = read(content)
    assert notes(seed)[0] == note
    assert next(iter(setting)) in seed.notes[0].hint
    for settled in (read(content, **setting), read(content, meta=setting)):
        assert (list(settled.rows()), notes(settled)) == (rows, [])


def test_a_repeated_header_is_named(read):
    for content in ("a,b\nx,1\na,b\nz,2\n", "a,b,c\nx,y,z\na,b,c\n"):
        assert notes(read(content))[0] == ("error", "seed-repeated-header", 3)


@pytest.mark.parametrize(
    ("content", "config"),
    [
        ("line,position\nRevenue,1\nCosts,2\nTotal,3\n", {}),
        ("line,position\nRevenue,20\nCosts,10\nTotal,30\n", {}),
        ("line,bold\nRevenue,0\nCosts,1\nTotal,1\n", {}),
        ("line,rate\nRevenue,0.001\nCosts,0.004\nTotal,0.002\n", {}),
        ("line,n\nTotal,1\nCosts,4\nTotal,5\n", {}),
        ("source,target\na,b\nsource,target\n", {}),
        ("low,high\nunknown,n/a\n1,2\n3,4\n5,6\n", {}),
        ("low,high\nsmall,large\n" + "1,2\n" * 60 + "tiny,huge\n", {}),
        ("code,name\n\nx,none\ny,7\nz,some\n", {}),
        ("id,name,note\n1,a,late\n2,b\n3,c,\n", {}),
        ("town;lat\nOslo;59.913\n", {"delimiter": ";"}),
    ],
)
def test_one_coincidence_stops_nothing(read, content, config):
    seed = read(content, **config)
    assert [note.code for note in seed.notes if note.severity == "error"] == []
    assert len(list(seed.rows())) == len(content.split()) - 1


@pytest.mark.parametrize(
    ("content", "config", "code"),
    [
        ("a,n,m\nx,1,10\ny,2,20\nTotal,3,30\n", {}, "seed-total-row"),
        ("year,n\n2023,1\n2024,2\nTotal,3\n", {}, "seed-total-row"),
        ("id,n,note\n1,5,x\n2,late\n3,6,y\n", {}, "seed-short-row"),
        ("id,name,state\n1,a,open\n2,open\n3,b,shut\n", {}, "seed-short-row"),
        ("town;fee\nOslo;1,234\n", {"delimiter": ";"}, "seed-ambiguous-number"),
    ],
)
def test_a_second_sign_is_a_stop(read, content, config, code):
    assert notes(read(content, **config))[0][:2] == ("error", code)


@pytest.mark.parametrize("short", ["3,c,7Z\n", "3,c,7Z\n4,d,8,80\n", "2A,c,7\n4,d,8,80\n"])
def test_a_short_row_with_a_lettered_code_has_only_lost_its_end(read, short):
    assert notes(read("id,name,ward,zone\n1,a,5,50\n2,b,6,60\n" + short))[0][:2] == ("warning", "seed-short-row")


@pytest.mark.parametrize("copies", [1, 20_000])
def test_quotes_as_other_programs_write_them(read, copies):
    with read("a,b\n" + '"say \\"hi\\"",c:\\d\n"x" ,"5\\""\n' * copies) as seed:
        assert list(seed.rows()) == [('say "hi"', "c:\\d"), ("x", '5"')] * copies


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_the_only_accent_may_come_late_in_a_large_file(read, encoding):
    with read(("town,fee\n" + "Oslo,12.25\n" * 60_000 + "Zürich,1.5\n").encode(encoding)) as seed:
        assert list(seed.rows())[-1] == FEES[0]


@pytest.mark.parametrize(
    ("header", "row", "last", "config"),
    [
        ("id,day", "{},2024-01-31", "Total,", {"plait_footer_rows": 1}),
        ("id, day", "{}, 2024-01-31", "", {}),
        ("id,day", "{},31 Jan 2024", "", {}),
        ("id,day", "{},20240131", "", {"column_types": {"day": "date"}}),
    ],
)
def test_python_converts_few_cells_of_a_large_untidy_file(read, monkeypatch, header, row, last, config):
    converted, convert = [], Column.convert
    monkeypatch.setattr(Column, "convert", lambda *arguments: converted.append(1) or convert(*arguments))
    with read("\n".join([header, *map(row.format, range(50_000)), last]), **config) as seed:
        assert Path(seed.csv_file()).read_text().endswith("\n49999,2024-01-31\n") and len(converted) < 5_000


def test_a_large_file_takes_the_sides_that_it_is_given(tmp_path, monkeypatch):
    converted, convert = [], Column.convert
    monkeypatch.setattr(Column, "convert", lambda *arguments: converted.append(1) or convert(*arguments))
    path = tmp_path / "fees.csv"
    path.write_text("code,day\n" + "".join(f"{n:06},06/19/2021\n" for n in range(50_000)))
    with read_seed(str(path), "fees.csv", {}) as seed:
        assert [(each.column.name, each.default) for each in seed.choices] == [("code", "text"), ("day", "typed")]
    with read_seed(str(path), "fees.csv", {}, {"code": "typed", "day": "text"}) as seed:
        assert Path(seed.csv_file()).read_text().endswith("\n49999,06/19/2021\n") and len(converted) < 10_000


def test_one_column_settles_another(read):
    seed = read("a;b;c;d\n05/01/2024;13/01/2024;1.234;0,5\n")
    assert (list(seed.rows()), notes(seed)) == ([("2024-01-05", "2024-01-13", "1234", "0.5")], [])


@pytest.mark.parametrize(
    ("content", "names", "count"),
    [
        ("tags\na;b\nc;d\n", ["tags"], 2),
        ("region,2023,2024\nnorth,none,none\nsouth,1,2\neast,x,y\n", ["region", "2023", "2024"], 3),
        (",x,y\nfirst,a,b\nsecond,1,c\n", ["a", "x", "y"], 2),
        ("n,n,n\n1,2,3\n", ["n", "n_2", "n_3"], 1),
        ("company,staff\nShell,90\nBP,70\nTotal,100\n", ["company", "staff"], 3),
        ('"two\nlines",b\n"x\n\ny",2\n', ["two\nlines", "b"], 1),
        ("all,first,last\na|b,a,b\n1|2,1,2\n|,,\n", ["all", "first", "last"], 3),
        ("a,b\n", ["a", "b"], 0),
    ],
)
def test_an_unusual_table_is_not_taken_for_a_mistake(read, content, names, count):
    seed = read(content)
    assert ([column.name for column in seed.columns], len(list(seed.rows())), notes(seed)) == (names, count, [])


def test_a_blank_line_in_a_single_column_is_null_unless_it_ends_the_file(read):
    assert list(read('n\n1\n\n\n2\n""\n\n').rows()) == [("1",), (None,), (None,), ("2",), (None,)]


@pytest.mark.parametrize(
    ("content", "config", "code", "line"),
    [
        ('a,b\n"1\n1",2\n3,4,5\n', {}, "seed-long-row", 4),
        ("a,b,c\n1,x,y\n2,Smith, John,\n", {}, "seed-long-row", 3),
        ("name\nSmith, John\nDoe, Jane\n", {}, "seed-long-row", 2),
        ('a,b\n1,"x\n2,y\n', {}, "seed-quote", 2),
        ('a,b\n1,2\n3,"x"y\n', {}, "seed-quote", 3),
        ("a,b\n1,x\0y\n", {}, "seed-not-text", 2),
        ("a,b\n1,2\n".encode("utf-16-le"), {}, "seed-not-text", 1),
        ("\n \n", {}, "seed-empty", 0),
        ("", {}, "seed-empty", 0),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n", {}, "seed-not-text", 1),
        ("n\n1\n1.5\n", {"column_types": {"n": "integer"}}, "seed-value", 3),
        ("n\n007\n1.5\n", {"column_types": {"n": "integer"}}, "seed-value", 3),
        ("d\n05/01/2024\n", {"column_types": {"d": "date"}}, "seed-ambiguous-date", 2),
        (
            "d\n1/2/2024\n1/13/2024\n",
            {"column_types": {"d": "date"}, "plait_date_order": "dmy"},
            "seed-ambiguous-date",
            3,
        ),
        ("a\n1\n", {"plait_date_order": "ymd"}, "seed-setting", 0),
        ("a\n1\n", {"delimiter": "\\t"}, "seed-setting", 0),
    ],
)
def test_a_broken_file_is_refused_at_its_line(read, content, config, code, line):
    with pytest.raises(PlaitError) as raised:
        read(content, **config)
    [problem] = raised.value.diagnostics
    assert (problem.code, problem.place.line) == (code, line)
    assert problem.hint


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs/seeds.md").read_text(encoding="utf-8")
    assert [key for key in KEYS if f"| `{key}` |" not in manual] == []
