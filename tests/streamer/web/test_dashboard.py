"""The dashboard in Chromium, against the real server. Any console error or outside request fails the test."""

import json
import random
import re
import shutil
import threading
from contextlib import closing, suppress
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from asd_stream.models.errors import InputError
from asd_stream.streamer.analysis import Analysis
from asd_stream.streamer.asr.transcription import Transcribed
from asd_stream.streamer.audio.sources import FileSource
from asd_stream.streamer.conversation.disfluency import marked
from asd_stream.streamer.events.base import OPPOSITE
from asd_stream.streamer.events.capture import Alarm, SessionEnded, SessionStarted
from asd_stream.streamer.events.commands import Blinded, Marked, ParticipantGiven, WordsEdited
from asd_stream.streamer.events.facts import Facts, FactsChanged
from asd_stream.streamer.events.transcript import Provisional, Roles, Word, with_words
from asd_stream.streamer.session.handle import SessionHandle
from asd_stream.streamer.session.library import SessionLibrary
from asd_stream.streamer.session.review import Review
from asd_stream.streamer.session.run import SessionRun
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.log import Log, LogReader
from asd_stream.streamer.storage.ratings import ratings_of
from asd_stream.streamer.storage.store import SessionStore
from asd_stream.streamer.storage.summary import summary_of
from asd_stream.streamer.web.server import Server

MARKUP = '<img src=x onerror="alert(1)"></style><b>bold'
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(require):
    path = require(
        next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None), "Chromium"
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    context.add_init_script(
        "sockets = []; WebSocket = class extends WebSocket { constructor(url) { super(url); sockets.push(this) } }"
    )
    faults, ports = [], set()
    context.on("console", lambda message: message.type == "error" and faults.append(message.text))
    context.on("weberror", lambda error: faults.append(error.error.stack))
    context.on("request", lambda request: urlsplit(request.url).netloc in ports or faults.append(request.url))

    def opened(url):
        ports.add(urlsplit(url).netloc)
        page = context.new_page()
        page.goto(url)
        return page

    yield opened
    context.close()
    assert faults == []


@pytest.fixture
def reviewing(stored, visit):
    with Server() as server, closing(Review.open(stored.path)) as review:
        server.start(review.handle)
        page = visit(server.url)
        expect(page.locator("#connection")).to_have_text("Connected")
        yield page, review


def measure(page, name, column=0):
    return page.locator(f"[data-measure={name}] td b").nth(column)


def line(page, number):
    return page.locator("#lines .utterance").nth(number - 1)


def test_a_live_session_a_late_join_and_a_reconnect_end_with_the_same_page(clip, settings, models, tmp_path, visit):
    source = FileSource(clip, clip, clip, speed=2)
    with Server() as server, SessionRun(source, settings, Facts(first_speaker="adult"), tmp_path / "out") as session:
        server.start(session.handle)
        page, dropped = visit(server.url), visit(server.url)
        for each in (page, dropped):
            expect(each.locator("#connection")).to_have_text("Connected")
        running = threading.Thread(target=lambda: (session.run(lambda: models), session.review_until_quit()))
        running.start()
        expect(page.locator("#lag")).to_contain_text("Lag")
        page.fill("#mark-text", "Greeting")
        page.click("#add-activity")
        expect(line(page, 1)).to_contain_text("Good morning")
        dropped.evaluate("sockets.at(-1).close(4000)")
        expect(dropped.locator("#alarms")).to_contain_text("trying to reconnect")
        page.click("#facts")
        page.fill("[name=code]", "P7")
        page.fill("[name=age]", "13")
        page.keyboard.press("Enter")
        page.click("#pause")
        expect(page.locator("#state")).to_have_text("Paused")
        page.click("#discreet")
        expect(page.locator("#leave-discreet")).to_be_visible()
        assert re.fullmatch(r"Paused\s+\d\d:\d\d\s+Show the dashboard", page.inner_text("body").strip())
        page.click("#leave-discreet")
        page.click("#stop")
        page.get_by_role("button", name="End the session").click()
        pages = [page, dropped, visit(server.url)]
        for each in pages:
            expect(each.locator("#state")).to_have_text("Ended")
            expect(each.locator("#connection")).to_have_text("Connected")
        assert len({(each.text_content("#app"), each.inner_html("#timeline")) for each in pages}) == 1
        state = session.log.state
        assert page.locator("#lines .words").all_inner_texts() == [
            each.text or "(vocalisation)" for each in state.utterances
        ]
        expect(measure(page, "words", 1)).to_have_text(str(state.measures[None].adult["words"]["value"]))
        expect(page.locator("#facts")).to_have_text("P7 · age 13")
        expect(page.locator("#estimates")).to_contain_text(state.estimates.latest.reason)
        session.quit()
        running.join()
        assert (state.ended.cut_short, len(state.capture.pauses), list(state.measures)) == (True, 1, [None, "Greeting"])


def test_a_correction_changes_the_measures_and_survives_a_kill(stored, launch, visit):
    def start():
        process = launch("review", stored.path)
        return process, visit(process.stderr.readline().split()[-1])

    words = stored.read().measures[None].child["words"]["value"] + len(stored.read().transcript.by_id[1].text.split())
    process, page = start()
    line(page, 1).click()
    page.keyboard.press("c")
    expect(measure(page, "words")).to_have_text(str(words))
    expect(page.locator("#estimate-status")).to_have_text("Stale")  # Its score model takes seconds to load.
    page.close()
    process.kill()
    process.wait()
    process, page = start()
    expect(measure(page, "words")).to_have_text(str(words))
    expect(line(page, 1).locator(".role")).to_have_text("child")
    expect(page.locator("#estimate-status")).to_have_text("Final")
    process.terminate()
    expect(page.locator("#alarms")).to_contain_text("has quit")
    assert process.wait() == 0
    assert json.loads(stored.summary.read_bytes())["measures"]["child"]["words"]["value"] == words


def test_every_correction_by_keyboard(reviewing):
    page, review = reviewing
    words, chosen, press = page.locator("#lines .words"), page.locator("[aria-current]"), page.keyboard.press
    first = [each.text for each in review.log.state.utterances]
    expect(page.locator("#doubtful")).to_have_text("Next doubtful (1)")
    press("n")
    expect(chosen.locator(".doubtful")).to_have_text(first[2].split()[-1])
    press("Enter")
    press("Enter")
    expect(page.locator("#doubtful")).to_have_text("Next doubtful (0)")
    press("e")
    page.fill("#lines textarea", "🙂 Is it far?  Not very.")
    press("Enter")
    expect(chosen.locator(".words")).to_have_text("🙂 Is it far? Not very.")
    press("s")
    press("Enter")
    expect(words).to_have_text([*first[:2], "🙂 Is it far?", "Not very.", *first[3:]])
    press("ArrowDown")
    press("o")
    expect(line(page, 4).locator(".role")).to_have_text("other")
    press("m")
    expect(chosen.locator(".words")).to_have_text(f"Not very. {first[3]}")
    press("Delete")
    expect(words).to_have_count(len(first) - 1)
    press("[")
    press("ArrowDown")
    press("]")
    page.click("#exclude")
    expect(page.locator(".left-out")).to_have_count(2)
    for _ in range(7):
        press("Control+z")
    expect(words).to_have_text(first)
    expect(page.locator("#undo")).to_be_disabled()
    press("/")
    page.keyboard.type("saturn")
    press("Enter")
    expect(chosen.locator("mark")).to_have_text("Saturn")
    expect(chosen).to_be_in_viewport()


def test_the_page_keeps_up_with_any_corrections(reviewing, any_correction):
    page, review = reviewing
    chance, state = random.Random(0), review.log.state
    for _ in range(60):
        with suppress(InputError):
            review.submit(any_correction(chance, LogReader(review.handle.lines).latest_state()))
    expect(page.locator("#lines .words")).to_have_text([each.text or "(vocalisation)" for each in state.utterances])
    expect(page.locator("#lines .mark")).to_have_count(len(state.decisions.marks))
    expect(page.locator(".left-out")).to_have_count(len(state.transcript.by_id) - len(state.counted))
    while state.estimates.stale and not state.capture.alarms:
        page.wait_for_timeout(50)
    expect(page.locator("#estimate-status")).to_have_text(state.estimates.latest.status.capitalize())
    expect(page.locator("#lines .role")).to_have_text([re.compile(each.role) for each in state.utterances])
    expect(measure(page, "words")).to_have_text(str(state.measures[None].child["words"]["value"]))
    assert state.capture.alarms == []


def test_hearing_explaining_blinding_and_redacting(reviewing):
    page, review = reviewing
    line(page, 4).click()
    expect(line(page, 4)).to_have_class(re.compile("playing"))
    expect(page.locator("#play")).to_have_text("▶ Play")  # It stops at the utterance's end.
    box = page.locator("#timeline").bounding_box()
    page.mouse.click(box["x"] + 0.8 * box["width"], box["y"] + 50)
    expect(page.locator(".playing time")).to_contain_text("02:")
    page.click("#play")

    page.get_by_role("button", name="MATTR-50").click()
    expect(page.locator(".definition:visible")).to_contain_text("window of 50")
    page.click("[data-item=CONV]")
    expect(page.locator("#dialog")).to_contain_text(review.log.state.estimates.latest.rests_on)
    page.keyboard.press("Escape")
    page.click("#blind")
    expect(page.locator("#estimates")).to_contain_text("Hidden")
    assert "OINF" not in page.inner_text("body")
    page.click("#blind")
    page.get_by_role("button", name="Reveal").click()
    expect(page.locator(".item")).to_have_count(4)

    page.get_by_text("Saturn").click()
    page.click("#redact")
    page.get_by_role("button", name="Erase for good").click()
    expect(page.locator("#lines .mark")).to_contain_text("Redacted until")
    assert "Saturn" not in page.content()


def test_alarms_stay_until_mended_and_notices_until_dismissed(visit):
    log = Log()
    log.append(SessionStarted(source="microphone", name=MARKUP, facts=Facts()))
    with Server() as server:
        server.start(SessionHandle(log.lines))
        page = visit(server.url)
        log.append(Alarm(kind="device", at_s=1, message="Unplugged."))
        log.append(Alarm(kind="overflow", active=False, at_s=2, message="A moment was lost."))
        expect(page.locator(".alarm")).to_have_text([re.compile("Alarm.*Unplugged"), re.compile("Notice.*was lost")])
        expect(page).to_have_title(re.compile("Alarm"))
        expect(page.locator("#source")).to_have_text(MARKUP)
        log.append(Alarm(kind="device", active=False, at_s=3, message="It is back."))
        page.get_by_role("button", name="Dismiss").click()
        expect(page.locator(".alarm")).to_have_count(0)


def test_provisional_words_stand_until_their_utterance_comes(visit, talk):
    log, (earlier, whole) = Log(), talk(("adult", "Ready?", 0, 1), ("child", "I saw a fox.", 2, 4))
    log.append(SessionStarted(source="microphone", name="Room", facts=Facts()))
    log.append(Provisional(start_s=2, end_s=3, text=MARKUP))
    with Server() as server:
        server.start(SessionHandle(log.lines))
        page = visit(server.url)
        shown = page.locator("#provisional")
        log.append(earlier)
        expect(line(page, 1)).to_contain_text("Ready?")
        expect(shown).to_contain_text(f"{MARKUP}provisional")
        for ending in (whole, Provisional(start_s=2, end_s=3, text=""), SessionEnded(duration_s=4)):
            log.append(Provisional(start_s=2, end_s=3.5, text="I saw"))
            expect(shown).to_contain_text("I saw")
            log.append(ending)
            expect(shown).to_be_hidden()
            assert log.state.transcript.provisional is None


def test_a_folder_lists_visits_and_markup_stays_text_on_every_page(stored, visit):
    with closing(Review.open(stored.path)) as review:
        review.submit(ParticipantGiven(participant=MARKUP))
        review.submit(WordsEdited(id=2, text=MARKUP))
        for kind in ("note", "activity"):
            review.submit(Marked(kind=kind, text=MARKUP, start_s=1))
    shutil.copytree(stored.path, stored.path.with_name("R&D #2"))
    SessionFolder.create(stored.path.with_name("unfinished"))
    with Server() as server, closing(SessionLibrary(stored.path.parent)) as library:
        server.start(library)
        page = visit(server.url)
        expect(page.locator("tbody th")).to_have_text(["one", "R&D #2", "unfinished"])
        page.get_by_role("link", name=MARKUP).first.click()
        words = str(stored.read().measures[None].child["words"]["value"])
        expect(page.locator("tr", has=page.get_by_text("Words", exact=True)).locator("td b")).to_have_text([words] * 2)
        page.get_by_role("link", name="R&D #2").click()
        expect(line(page, 2).locator(".words")).to_have_text(MARKUP)
        expect(page.locator(".mark [dir]")).to_have_text([MARKUP] * 2)
        page.click("#report")
        page.check("[name=transcript]")
        with page.context.expect_page() as opened:
            page.get_by_role("button", name="Open the report").click()
        expect(opened.value.locator(":is(td, th, dd)", has_text=MARKUP)).to_have_count(5)
        for each in (page, opened.value):
            assert each.locator("img[src=x]").count() == 0


def test_in_doubt_the_page_plays_two_clips_and_asks_which_is_the_examiner(stored, visit):
    with closing(Log(stored.events)) as log:
        log.append(Roles(voices=2, confidence=0.6, in_doubt=True, rests_on=()))
    with Server() as server, closing(Review.open(stored.path)) as review:
        server.start(review.handle)
        page = visit(server.url)
        expect(page.locator("#which q")).to_have_count(2)
        with page.expect_response(re.compile("/clip")) as clip:
            page.get_by_role("button", name="Play voice 2").click()
        assert 16_000 < len(clip.value.body()) <= 44 + 5 * 32_000
        roles = [each.role for each in review.log.state.utterances]
        lines = [(each.text, each.role) for each in review.log.state.utterances]
        quoted = page.locator("#which q").all_text_contents()
        child = next(at for at, text in enumerate(quoted, 1) if (text, "child") in lines)
        page.get_by_role("button", name=f"The examiner is voice {child}").click()
        expect(page.locator("#which")).to_be_hidden()
        assert [each.role for each in review.log.state.utterances] == [OPPOSITE[role] for role in roles]
        page.locator("#undo").click()
        expect(page.locator("#which")).to_be_visible()
        assert [each.role for each in review.log.state.utterances] == roles


def test_a_voice_that_is_mostly_wordless_is_flagged_on_the_page_and_in_the_report(stored, visit):
    with closing(Log(stored.events)) as log:
        for each in [each for each in log.state.utterances if each.role == "child"][2:]:
            log.append(with_words(each, Transcribed(None)))
        assert summary_of(log.state)["quality"]["wordless_roles"] == ["child"]
    with Server() as server, closing(Review.open(stored.path)) as review:
        server.start(review.handle)
        for url in (server.url, server.url.replace("/?", "/report?")):
            expect(visit(url).get_by_text("Much of what the child said has no words")).to_be_visible()


def test_fillers_their_engine_and_another_language_are_shown_on_the_page_and_in_the_report(stored, visit):
    def heard(text, language):
        words = [Word(text=f" {each}", start_s=0, end_s=0, probability=1) for each in text.split()]
        return Transcribed(None, marked(words, language), language, "parakeet")

    with SessionStore(stored) as store:
        Analysis(store.log, store.evidence).reword({2: heard("Um, I I ran.", "en"), 4: heard("Ven aquí.", "es")})
    with Server() as server, closing(Review.open(stored.path)) as review:
        server.start(review.handle)
        page = visit(server.url)
        expect(page.locator("#lines .uncounted")).to_have_text(["Um,", "I"])
        expect(page.locator('#lines [data-id="4"]')).to_contain_text("Spanish: no words counted")
        expect(page.locator('[data-measure="um"]')).to_contain_text("by parakeet")
        report = visit(server.url.replace("/?", "/report?"))
        expect(report.get_by_text("Another language was heard in 1 of the utterances")).to_be_visible()
        expect(report.get_by_text("by parakeet")).to_have_count(2)


def test_evidence_and_the_question_of_age_outlast_blinding(stored, visit, reviewed):
    with closing(Log(stored.events)) as log:
        log.append(FactsChanged(facts=Facts()))
    reviewed(stored, Blinded())
    with Server() as server, closing(Review.open(stored.path)) as review:
        server.start(review.handle)
        page = visit(server.url)
        expect(page.get_by_role("button", name="Give the age")).to_be_visible()
        page.locator("#show-evidence").click()
        (asked := page.locator('[data-observation="asks_back"]')).locator(".row").click()
        asked.locator("li", has_text="What position did you play?").get_by_role("button").click()
        expect(page.locator("#lines [aria-current]")).to_contain_text("I used to play football.")
        expect(page.locator("#play")).to_have_text("■ Stop")
        report = visit(server.url.replace("/?", "/report?"))
        expect(report.locator(".observed")).to_contain_text("Asks about the examiner")


def test_raters_see_neither_the_estimates_nor_each_other_until_the_consensus(stored, visit):
    with Server() as server, closing(Review.open(stored.path)) as review:
        server.start(review.handle)
        for rater, code in ((MARKUP, "1"), ("Ng", "2")):
            page = visit(server.url)
            page.locator("#code").click()
            page.locator("#dialog input").fill(rater)
            page.keyboard.press("Enter")
            expect(page.locator("#coding-title")).to_have_text(f"Codes by {rater}")
            expect(page.locator("#estimates")).to_be_empty()
            expect(page.locator('select[name="CONV"]')).to_have_value("")
            page.locator('select[name="CONV"]').select_option(code)
            page.get_by_role("button", name="Save my codes").click()
            expect(page.locator("#saved")).to_have_text("Saved.")
        page.reload()
        expect(page.locator('select[name="CONV"]')).to_have_value("2")
        page.get_by_role("button", name="Enter the consensus").click()
        page.get_by_role("button", name="Show them").click()
        expect(page.locator("#coding-form tr", has_text="CONV")).to_have_text("CONV differs12")
        page.locator('select[name="CONV"]').select_option("2")
        page.get_by_role("button", name="Add another item").click()
        page.get_by_label("Another item or a total").fill("SA")
        page.get_by_label("Its code").fill("9")
        page.get_by_role("button", name="Save the consensus").click()
        expect(page.locator("#saved")).to_have_text("Saved.")
    assert ratings_of(stored) == {MARKUP: {"CONV": 1}, "Ng": {"CONV": 2}, None: {"CONV": 2, "SA": 9}}
