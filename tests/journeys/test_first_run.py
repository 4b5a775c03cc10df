from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.installations import Installation


def test_the_first_admin_prints_the_key_that_opens_the_first_backup(tmp_path, open_page):
    with Installation(tmp_path).running("serve") as clinic:
        page = open_page(clinic)
        for name, value in {"name": "Ebonyi Clinic", "username": "ngozi", "full_name": "Ngozi Eze"}.items():
            page.locator(f"[name={name}]").fill(value)
        for field in page.locator("[type=password]").all():
            field.fill("a long test password")
        page.get_by_role("button", name="Start").click()

        key = page.locator("#key").inner_text()
        assert_accessible(page)
        page.get_by_role("button", name="I have it on paper").click()
        page.get_by_label("last 8 characters").fill(key[-9:])
        assert_accessible(page)
        page.get_by_role("button", name="Confirm").click()

        page.get_by_role("link", name="System").click()
        with page.expect_download(timeout=90_000) as download:
            page.get_by_role("button", name="Download the backup").click(timeout=90_000)
        expect(page.get_by_text("1 worker running")).to_have_count(2)
        assert_accessible(page)
        assert (
            "It is whole" in clinic.run("restore", "--check", download.value.path(), input=" ".join(key.split())).stdout
        )
