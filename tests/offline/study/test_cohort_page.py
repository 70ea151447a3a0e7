import shutil

from playwright.sync_api import sync_playwright


def test_the_page_plots_each_session_and_shows_markup_as_text(command, tmp_path, write_script, demo_script, require):
    for name, count in (("a", 44), ("b #2", 30), ("c", 24)):
        write_script(tmp_path / f"{name}.csv", demo_script[:count])
    (tmp_path / "list.csv").write_text(
        "file,participant,age\na.csv,<img src=x>,13\nb #2.csv,P2,15\nc.csv,P3,4\n<b>.wav,P4,9\n"
    )
    command("batch", tmp_path / "list.csv", "--out", tmp_path / "study")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require(shutil.which("chromium"), "Chromium"))
        page, seen = browser.new_page(), []
        page.on("request", lambda request: seen.append(request.url))
        page.on("console", lambda message: seen.append(message.text))
        page.goto(address := (tmp_path / "study" / "cohort.html").as_uri())
        assert seen == [address]
        text = page.inner_text("main")
        for expected in ("<img src=x>", "<b>.wav", "short sample", "not a diagnosis", "The participant is 4"):
            assert expected in text
        dots = {
            label: page.locator(f"svg[aria-label^='{label}'] circle").count()
            for label in ("Talk time:", "CONV", "Words a turn against")
        }
        assert list(dots.values()) == [6, 2, 3]
        page.get_by_role("link", name="b #2", exact=True).first.click()
        page.wait_for_url((tmp_path / "study" / "b #2" / "report.html").as_uri())
        browser.close()
