import pytest
from support import read_text

import kg
from kg.families import DEFAULT_FAMILIES
from kg.ingest.files import find_files

NAMES = [
    "T. S. Medlar",
    "Prof. Inès Sorb, M.Sc.",
    "Luis de la Vega",
    "van der Berg",
    "Sloe, Bram",
    "bram's iPad",
    "Ida Rowan (they/them)",
    "Ida Rowan | Hedge Layers of the Western Fells",
    "Kit Haw (Mill: East)",
    "hazelnut",
    "kit haw",
    "Will O'Damson",
    "So Young Kim",
    "Tip Larch",
    "Speaker 2",
    "SPEAKER_01",
    "+1 555 010 0199",
    "王芳",
    "Мария Вишня",
    "ليلى حسن",
    "अनु शर्मा",
]
CLAUSES = [
    "The plan is this",
    "Note",
    "Here's the thing",
    "Bottom line",
    "So, Una",
    "I said",
    "Step 2",
    "One more point",
]


def cues(turns, head="WEBVTT\n\n", mark="."):
    return head + "".join(
        f"{n}\n00:00:{n:02}{mark}000 --> 00:00:{n:02}{mark}900\n{turn}\n\n" for n, turn in enumerate(turns, 1)
    )


def lines(form):
    return lambda turns: "Mill meeting\n\n" + "".join(form.format(*turn, n=n) for n, turn in enumerate(turns))


FORMATS = {
    "webvtt": (".vtt", lambda turns: cues(map(": ".join, turns))),
    "subrip": (".srt", lambda turns: cues(map(": ".join, turns), "", ",")),
    "subrip as text": (".txt", lambda turns: cues(map(": ".join, turns), "", ",")),
    "colons": (".txt", lines("{}: {}\n")),
    "bold": (".md", lines("**{}**: {}\n\n")),
    "zoom captions": (".txt", lines("[{}] 09:30:{n:02}\n{}\n\n")),
    "zoom lines": (".txt", lines("09:30:{n:02} {}: {}\n")),
    "zoom chat": (".txt", lines("2030-03-01 09:30:{n:02} From {} to Everyone:\n\t{}\n\n")),
    "zoom transcript": (".txt", lines("09:30:{n:02} --> 09:30:{n:02}\n{}: {}\n\n")),
    "teams": (".txt", lines("{}   0:{n:02}\n{}\n\n")),
    "teams with ranges": (".txt", lines("0:0:{n}.0 --> 0:0:{n}.90\n{}\n{}\n")),
    "teams copied": (".txt", lines("{}\n0:{n:02}\n{}\n")),
    "time first": (".txt", lines("0:{n:02} - {}\n{}\n")),
}
TALK = [("Una Birch", "The wheel is stuck."), ("Olaf Yew", "It needs oil.")] * 2


def heard(text, suffix):
    turns = [chunk for chunk in read_text(text, suffix).chunks if chunk.level == "turn"]
    return [(turn.attributes["speaker"], " ".join(turn.body.removeprefix(": ").split())) for turn in turns]


@pytest.mark.parametrize("form", FORMATS)
def test_one_who_speaks_once_has_a_turn_whatever_their_name(form):
    suffix, write = FORMATS[form]
    for name in NAMES:
        turns = [*TALK, (name, "I will bring some."), *TALK]
        assert heard(write(turns), suffix) == turns


@pytest.mark.parametrize("form", FORMATS)
def test_a_colon_in_a_turn_names_no_one(form):
    suffix, write = FORMATS[form]
    for clause in CLAUSES:
        text = write([*TALK, ("Una Birch", f"Fine.\n{clause}: we wait.")])
        assert heard(text, suffix) == [*TALK, ("Una Birch", f"Fine. {clause}: we wait.")]


@pytest.mark.parametrize("clause", CLAUSES)
def test_a_cue_that_opens_with_a_clause_goes_on_with_the_last_speaker(clause):
    text = cues([*map(": ".join, TALK * 3), f"{clause}: we wait."])
    assert heard(text, ".vtt")[-1] == ("Olaf Yew", f"It needs oil. {clause}: we wait.")


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (["- Una: Ready?\n- Olaf: No."], [("Una", "Ready?"), ("Olaf", "No.")]),
        ([">> UNA: Ready?", ">> OLAF: No.", ">> Soon."], [("UNA", "Ready?"), ("OLAF", "No."), ("", ">> Soon.")]),
        (["[Una] Ready?", "[Music]", "[Olaf] No."], [("Una", "Ready? [Music]"), ("Olaf", "No.")]),
        (
            ["Una: Go.", "will: No.", "Una: Go!", "will: Ok."],
            [("Una", "Go."), ("will", "No."), ("Una", "Go!"), ("will", "Ok.")],
        ),
        (["UNA:\nReady?", "[Olaf]: No."], [("UNA", "Ready?"), ("Olaf", "No.")]),
        (['{\\an8}<font color="red">Una: Ready?</font>'], [("Una", "Ready?")]),
        (["王芳：好的。", "李明：不行。"], [("王芳", "好的。"), ("李明", "不行。")]),
        (["Una: One.", *["More."] * 12, "Olaf: Two."], [("Una", "One." + " More." * 12), ("Olaf", "Two.")]),
        (["We use two tools.", "Rake: for leaves.", "Rest."], [("", "We use two tools. Rake: for leaves. Rest.")]),
    ],
)
def test_subtitles_as_people_write_them(said, expected):
    assert heard(cues(said, "", ","), ".srt") == expected


def test_a_subrip_file_is_found_in_a_folder_and_a_false_one_is_named(tmp_path):
    (tmp_path / "call.srt").write_text("Hello.")
    assert [file.name for file in find_files([tmp_path], DEFAULT_FAMILIES.formats).files] == ["call.srt"]
    with pytest.raises(kg.UnreadableFileError, match="not SubRip"):
        read_text("Hello.", ".srt")


def test_times_are_whole():
    turn = read_text("WEBVTT\n\n100:02:03.000 --> 100:02:04.000\nUna: Still here.\n", ".vtt").chunks[-1]
    assert turn.attributes["time"] == "100:02:03"
    turn = read_text(lines("[2:0{n} PM] {}: {}\n")(TALK), ".txt").chunks[-1]
    assert turn.attributes["time"] == "14:03:00"


def test_one_speakers_saved_captions_are_one_turn():
    text = "[Una Birch] 09:30:00\nThe wheel\n\n[Una Birch] 09:30:04\nis stuck.\n"
    assert heard(text, ".txt") == [("Una Birch", "The wheel is stuck.")]


def test_what_teams_adds_is_no_ones():
    text = FORMATS["teams"][1](TALK) + "Una Birch stopped transcription\n"
    assert heard(text, ".txt") == TALK


def test_the_front_page_names_no_speakers_and_the_chat_does():
    turns = "".join(f"**{name}**\n* {words}\n\n" for name, words in TALK * 2)
    chat = [("Una Birch", "brb"), ("hazelnut", "no sound"), ("Kit", "same"), ("Olaf Yew", "fixed")]
    text = f"# Mill meeting\n\nChair: Ida Rowan\n\n{turns}## Chat\n\n" + "\n".join(map(":\t".join, chat))
    assert heard(text, ".md") == TALK * 2 + chat


@pytest.mark.parametrize(
    "text",
    [
        "10:00:01 nginx: started\n10:00:02 cron: job done\n" * 3,
        "[main] 10:00:01\nstarted pid 4\n[worker] 10:00:02\nidle\n" * 3,
        "Meeting agenda\n\nWelcome   9:00\nCoffee is served.\n\nMill Tour   9:30\nBring boots.\n",
        "Side one\n\nSlow Water   3:45\nThe Weir   4:10\nSlow Water   2:02\nThe Weir   1:10\n",
        "Meeting rooms\n\n" + "name: east\nseats: 4\n\n" * 3,
        "Meeting notes\n\n" + "Problem: The wheel is stuck.\nSolution: We oil it.\n\n" * 3,
        "From: Una Birch\nTo: Olaf Yew\nSubject: The meeting\n\nIt is moved.\n\n" * 2,
    ],
)
def test_labels_that_are_not_speakers(text):
    assert read_text(text, ".txt").chunks[0].doc_type == "document"
