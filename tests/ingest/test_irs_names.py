import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import kg
from kg.families.irs.file_names import file_stems, is_titled, parse_name
from kg.families.irs.names import FORM_NUMBER, PUBLICATION_NUMBER, SCHEDULE_NAME, display_name, fetchable

FILES = {
    "form w-2": "fw2 iw2w3",
    "W-8BEN-E": "fw8bene iw8bene",
    "1099-C": "f1099c i1099ac",
    "1099-MISC": "f1099msc i1099mec",
    "1099-PATR": "f1099ptr i1099ptr",
    "1040-SR": "f1040s i1040gi",
    "Schedule R": "f1040sr i1040sr",
    "Schedule 1-A": "f1040s1a i1040gi",
    "Schedule 8812": "f1040s8 i1040s8",
    "1040 Schedule SE": "f1040sse i1040sse",
    "1040 Schedule EIC": "f1040sei i1040sei",
    "1040 Schedule LEP": "f1040lep i1040lep",
    "1040-ES (NR)": "f1040esn i1040esn",
    "1040-NR Schedule A": "f1040nra i1040nr",
    "1040-NR Schedule OI": "f1040nro i1040nr",
    "1040-NR Schedule NEC": "f1040nrn i1040nr",
    "1040-NR Schedule P": "f1040nrp i1040nrp",
    "1065 Schedule K-1": "f1065sk1 i1065sk1",
    "1118 Schedule I": "f1118s1 i1118s1",
    "1120 Schedule D": "f1120sd i1120sd",
    "1120 Schedule UTP": "f1120utp i1120utp",
    "1120-REIT": "f1120rei i1120rei",
    "1120-S Schedule D": "f1120ssd i1120ssd",
    "1120-S Schedule K-1": "f1120ssk i1120ssk",
    "1120-S Schedule K-2": "f1120sk2 i1120s23",
    "1120-S Schedule K-3": "f1120sk3 i1120s23",
    "3800 Schedule A": "f3800a i3800a",
    "433-A (OIC)": "f433aoi i433aoi",
    "5304-SIMPLE": "f5304sim i5304sim",
    "5498-ESA": "f5498e i5498e",
    "8038-CP Schedule A": "f8038cpa i8038cpa",
    "8995-A Schedule D": "f8995ad i8995ad",
    "990 Schedule B": "f990ezb i990ezb",
    "990-T Schedule A": "f990tsa i990tsa",
    "Publication 590-A": "p590a",
}


@pytest.mark.parametrize("typed", FILES)
def test_file_names(typed):
    assert file_stems(parse_name(typed)) == FILES[typed].split()


@pytest.mark.parametrize(
    "spellings",
    [
        (
            "1040 Schedule D",
            "Form 1040, Schedule D",
            "Schedule D (Form 1040)",
            "sch. d",
            "sched d",
            "1040schd",
            "1040-Sch-D",
        ),
        ("Schedule B", "Schedule B (Form 1040 or 1040-SR)", "1040-SR Schedule B", "Schedule B of IRS Form 1040"),
        ("1120-S Schedule K-1", "Schedule K-1 (Form 1120-S)", "schedule k1 1120s", "Schedule K–1, Form 1120 S"),
        ("Schedule 8812", "8812", "Form 8812", "Schedule 8812 (Form 1040)"),
        ("Schedule 1-A", "Schedule 1A (Form 1040)"),
        ("1040-ES (NR)", "1040-ES(NR)", "1040esnr"),
        ("Pub. 15-T", "publication 15t", "p15t", "IRS Pub 15 T"),
    ],
)
def test_spellings_of_one_name(spellings):
    assert len(set(map(parse_name, spellings))) == 1


def test_8812_was_a_form_until_2011():
    assert file_stems(parse_name("8812", 2011)) == ["f8812", "i8812"]


@pytest.mark.parametrize("typed", ["", "../x", "Schedule", "1040 Schedule", "1040 Schedule A B C", "1040/../x"])
def test_what_is_no_name(typed):
    with pytest.raises(kg.FetchError, match="not the name"):
        parse_name(typed)


@pytest.mark.parametrize(
    ("typed", "owner"),
    [
        ("1040-S", "1040-SR"),
        ("1120 Schedule F", "1120-SF"),
        ("1120 Schedule K-2", "1120-S Schedule K-2"),
        ("1120-S Schedule K", "1120-S Schedule K-1"),
        ("Schedule 8", "1040 Schedule 8812"),
    ],
)
def test_a_name_that_leads_to_another_documents_file_is_refused(typed, owner):
    with pytest.raises(kg.FetchError, match=f'is "{owner}"'):
        file_stems(parse_name(typed))


def test_the_cut_never_joins_schedules_to_each_other_or_to_their_form():
    names = [
        "1120-REIT",
        "1120-REIT Schedule A",
        "1120-REIT Schedule B",
        "1120-PC Schedule M-1",
        "1120-PC Schedule M-3",
    ]
    assert len({file_stems(parse_name(typed))[0] for typed in names}) == len(names)


@settings(max_examples=400)
@given(st.from_regex(rf"{FORM_NUMBER}(?: Schedule {SCHEDULE_NAME})?|Pub\. {PUBLICATION_NUMBER}", fullmatch=True))
@example("W-8BEN-E Schedule K-1")
@example("SCH-1 Schedule A")
@example("1040 Schedule TO")
@example("OF-306")
@example("1040-FORM")
@example("720-TO")
@example("1040-SCH")
def test_every_name_that_check_suggests_is_read_as_that_document(doc_id):
    if fetchable(doc_id):
        assert is_titled(parse_name(doc_id, 2011), display_name(doc_id))


@pytest.mark.parametrize(
    ("typed", "title", "expected"),
    [
        ("1040-ES (NR)", "2030 Form 1040-ES (NR)", True),
        ("1099-INT", "Instructions for Forms 1099-INT and 1099-OID (Rev. January 2030)", True),
        ("Schedule B", "2030 Instructions for Schedule B", True),
        ("Schedule R", "2030 Form 1040-SR", False),
        ("1040", "2030 Form 1040-SR", False),
        ("1040", "2030 Schedule R (Form 1040)", False),
        ("1120 Schedule D", "2030 Schedule D (Form 1120-S)", False),
        ("1065 Schedule K", "2030 Schedule K-1 (Form 1065)", False),
        ("1065 Schedule S", "2030 Partner’s Instructions for Schedule K-1 (Form 1065)", False),
        ("1120-REIN", "2030 Form 1120-REIT", False),
        ("Pub. 590", "2030 Publication 590-A", False),
    ],
)
def test_titles(typed, title, expected):
    assert is_titled(parse_name(typed), title) == expected
