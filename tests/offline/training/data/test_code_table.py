"""The table of codes, and its join to the sessions."""

from datetime import datetime

import numpy as np
import openpyxl
import pytest

from asd_stream.models.errors import AsdStreamError
from asd_stream.offline.training.data.code_table import read_code_table
from asd_stream.offline.training.data.joining import join
from asd_stream.streamer.events.facts import Facts

SESSIONS = {
    "a": Facts(participant="007", visit="1"),
    "b": Facts(participant="007", visit="2"),
    "c": Facts(participant="P2", visit="1"),
}
DATED = {
    name: facts.model_copy(update={"visit": day})
    for (name, facts), day in zip(SESSIONS.items(), ["2024-03-04", "2024-04-03", "2024-03-25"], strict=True)
}
CODES = {"a": [0, 1, 2, 0], "b": [2, 3, None, 1], "c": [None, 0, 1, None]}
CLEAN = "participant,visit,OINF,CONV,INS,ARSC\n007,1,0,1,2,0\n007,2,2,3,8,1\nP2,1,,0,1,9\n"


@pytest.fixture
def joined(tmp_path):
    def run(table, sessions=SESSIONS, columns=()):
        path = table
        if isinstance(table, str):
            (path := tmp_path / "scores.csv").write_text(table, encoding="utf-8", newline="")
        return join(sessions, read_code_table(path, columns))

    return run


def codes(found):
    return {
        match.session: [None if np.isnan(code) else code for code in match.label.codes()] for match in found.matches
    }


@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        "\ufeffADOS scores;;\r\n\r\nSubject ID;Visit;oinf;Conv;ins;arsc\r\n"
        "7;V1;0,0;1;2;0\r\n;;;;;\r\n7;Visit 02;2;3;7;1\r\n p2 ;v1;NA;0;1;.\r\n",
        "record_id,redcap_event_name,redcap_repeat_instance,sex,ados_oinf,ados_conv,ados_ins,ados_arsc,ados_complete\n"
        "7,enrolment_arm_1,,1,,,,,\n7,visit_1_arm_1,,,0,1,2,0,2\n"
        "7,visit_2_arm_1,,,2,3,UNK,1,2\nP2,visit_1_arm_1,,,,0,1,9,2\n",
        "Record ID,Event Name,Offers Information,Conversation,Insight,ARSC\n"
        '7,Visit 1 (Arm 1: Clinic),0 - none,1 = some,"2, more",0\n'
        "7,Visit 2 (Arm 1: Clinic),2,3,8 - not rated,1\nP2,Visit 1,,0,1,9\n",
        "File,OINF,CONV,INS,ARSC\nC:\\study\\a.wav,0,1,2,0\nB.MP4,2,3,8,1\nc,,0,1,9\n",
        "session,participant,OINF,CONV,INS,ARSC\na,7,0,1,2,0\nb,7,2,3,8,1\nc,P2,,0,1,9\n",
        "id,session,OINF,CONV,INS,ARSC\n7,1,0,1,2,0\n7,2,2,3,8,1\nP2,1,,0,1,9\n",
    ],
    ids=["clean", "by hand", "REDCap raw", "REDCap labels", "by file", "by session", "numbered sessions"],
)
def test_tables_as_clinics_keep_them(joined, table):
    found = joined(table)
    assert (codes(found), found.left_out) == (CODES, [])
    assert [match.participant for match in found.matches] == ["007", "007", "P2"]


@pytest.mark.parametrize(
    "days",
    [
        ("04/03/2024", "03/04/2024", "25/03/2024"),
        ("3/4/2024", "4/3/2024", "3/25/2024"),
        ("4 March 2024", "3-Apr-2024", "2024/03/25"),
        ("45355", "45385", "45376"),
    ],
)
@pytest.mark.parametrize("heading", ["visit", "ADOS date"])
def test_visits_as_dates(joined, heading, days):
    table = f"id,{heading},OINF,CONV,INS,ARSC\n" + "7,{},0,1,2,0\n7,{},2,3,8,1\nP2,{},,0,1,9\n".format(*days)
    assert codes(joined(table, DATED)) == CODES


def test_a_workbook(joined, tmp_path):
    book = openpyxl.Workbook()
    rows = [
        [7, datetime(2024, 3, 4), 0, 1, 2, 0],
        [7, datetime(2024, 4, 3), 2, 3, 8, 1.0],
        ["P2", datetime(2024, 3, 25), None, 0, 1, 9],
    ]
    for row in [["Scores"], [], ["ID", "Date", "OINF", "CONV", "INS", "ARSC"], *rows]:
        book.active.append(row)
    book.save(tmp_path / "scores.xlsx")
    assert codes(joined(tmp_path / "scores.xlsx", DATED)) == CODES


def test_a_column_map_with_an_item_split_over_two_modules(joined):
    table = "Case,participant,Wave,m3_a5,m4_a5,CONV\n007,x,1,0,,1\n007,y,2,,2,3\n"
    found = joined(table, columns=["participant=case", "oinf=m3_a5", "OINF=m4_a5"])
    assert codes(found) == {"a": [0, 1, None, None], "b": [2, 3, None, None]}


def test_what_has_no_partner_is_listed(joined):
    found = joined(
        CLEAN.replace("007,2,", "007,3,").replace("P2,1,,0,1,9", "P2,1,9,9,9,9") + "Mean,,0.67,1.33,1.5,0.5\n"
    )
    assert list(codes(found)) == ["a"]
    assert found.left_out == [
        "b: no row has codes for participant 007, visit 2.",
        "c: row 4 has no code that can be used.",
        "Row 3 (participant 007, visit 3): no session fits it.",
        "Row 5 (participant Mean): no session fits it.",
    ]


@pytest.mark.parametrize(
    ("table", "sessions", "columns", "message"),
    [
        (CLEAN + "7,V1,1,1,1,1\n", SESSIONS, [], "row 2 and row 5 both have codes"),
        (CLEAN, {"a": Facts(participant="7")}, [], "row 2 and row 3 both have codes"),
        ("id,OINF\n7,1\n", SESSIONS, [], "row 2 fits two sessions, a and b"),
        ("file,id,OINF\na,8,1\n", SESSIONS, [], "gives a to 8, but it is 007's"),
        (CLEAN.replace("007,1,0", "007,1,3"), SESSIONS, [], "row 2: OINF '3' should be a code from 0 to 2"),
        (CLEAN.replace("007,1,0", "007,1,1.5"), SESSIONS, [], "'1.5' should be a code"),
        (CLEAN.replace("007,1,0", "007,1,1 or 2"), SESSIONS, [], "'1 or 2' should be a code"),
        ("id,date,OINF\n7,03/04/2024,1\n", DATED, [], "day or the month first"),
        ("id,m3_oinf,m4_oinf\n7,1,\n", SESSIONS, [], "could each be.*--column"),
        ("id,x,y\nP2,1,2\n", SESSIONS, ["OINF=x", "OINF=y"], "different values for OINF"),
        (CLEAN, SESSIONS, ["sex=gender"], "no column 'gender'"),
        (CLEAN, SESSIONS, ["height=h"], "FIELD one of"),
        ("name,score\nx,1\n", SESSIONS, [], "needs a header.*--column"),
    ],
)
def test_doubt_is_refused_by_name(joined, table, sessions, columns, message):
    with pytest.raises(AsdStreamError, match=message):
        joined(table, sessions, columns)


@pytest.mark.parametrize("sessions", [SESSIONS, DATED])
def test_a_damaged_table_gives_valid_codes_or_one_line(joined, damaged, sessions):
    table = "id,visit,date,age,OINF,CONV\n007,1,04/03/2024,7;06,0,1\n007,2,3 Apr 2024,8,2,3\nP2,1,25/03/2024,9.5,,0\n"
    assert len(joined(table, sessions).matches) == 3
    for text in damaged(table, 300):
        try:
            for match in joined(text, sessions).matches:
                assert set(np.nan_to_num(match.label.codes())) <= {0, 1, 2, 3}, text
                assert 0 < (match.label.age() or 1) <= 120, text
        except AsdStreamError as error:
            assert "\n" not in str(error), text
