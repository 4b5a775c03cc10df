import re
from uuid import uuid4

from playwright.sync_api import expect

from tests.support.authenticator import code_for
from tests.support.browser import assert_accessible

FIRST, OWN = "given by the admin", "words of my own"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def arrive(page, heading):
    expect(page.get_by_role("heading", name=heading, level=1)).to_be_visible()
    page.wait_for_load_state()
    assert_accessible(page)


def from_the_account_menu(page, name):
    page.locator(".account summary").click()
    page.locator(".account").get_by_text(name).click()


def begin_registering(page, name):
    page.goto("/patients/new/")
    page.locator("[name=name]").fill(name)
    page.get_by_label("Female").check()


def finish_registering(page):
    page.locator("[name=age]").fill("52")
    press(page, "Save")
    page.wait_for_url("**/vitals/")
    return page.url.removesuffix("vitals/")


def unlock(page, password):
    page.get_by_label("Password").fill(password)
    press(page, "Unlock")


def test_an_idle_screen_locks_in_every_tab_and_keeps_a_half_filled_form(demo, open_page):
    today = open_page(demo, "nurse")
    today.context.clock.install()
    today.reload()
    form = today.context.new_page()
    begin_registering(form, "Idlewild Fictional")
    form.wait_for_load_state("networkidle")

    today.context.clock.fast_forward("11:00")
    for page in (today, form):
        arrive(page, "Screen locked")
        expect(page.locator("#main")).to_be_hidden()
    unlock(form, "mistyped")
    expect(form.get_by_text("This is not your password.")).to_be_visible()
    unlock(form, "demo")
    expect(today.get_by_role("heading", name="Today", exact=True)).to_be_visible()
    expect(form.locator("[name=name]")).to_have_value("Idlewild Fictional")

    with today.expect_response(
        lambda response: "/activity/" in response.url and "lock" in (response.request.post_data or "")
    ):
        from_the_account_menu(today, "Lock the screen")
    expect(form.locator("#main")).to_be_hidden()
    today.reload()
    arrive(today, "Screen locked")
    unlock(today, "demo")
    expect(form.locator("#main")).to_be_visible()
    finish_registering(form)
    expect(form.get_by_text("Idlewild Fictional")).to_be_visible()


def test_a_new_doctor_elsewhere_signs_in_with_a_code_and_sees_a_patient_only_as_allowed(demo, open_page):
    mark = uuid4().hex[:6]
    admin = open_page(demo, "admin")
    admin.goto("/facilities/new/")
    admin.get_by_label("Facility name").fill(f"Referral Hospital {mark}")
    press(admin, "Save")
    expect(admin.get_by_text("Facility saved.")).to_be_visible()
    admin.goto("/users/new/")
    admin.get_by_label("Full name").fill(f"Dr Visitor {mark}")
    admin.get_by_label("User name").fill(mark)
    admin.get_by_label("Doctor").check()
    admin.get_by_label("Facility").select_option(label=f"Referral Hospital {mark}")
    admin.get_by_label("First password").fill(FIRST)
    admin.get_by_label("The same again").fill(FIRST)
    press(admin, "Save")
    arrive(admin, "Users")

    visitor = open_page(demo, mark, FIRST)
    arrive(visitor, "Change password")
    for label, text in {"Current password": FIRST, "New password": OWN, "The same again": OWN}.items():
        visitor.get_by_label(label).fill(text)
    press(visitor, "Save")
    arrive(visitor, "Today")
    from_the_account_menu(visitor, "Your profile")
    follow(visitor, "Set up an authenticator")
    arrive(visitor, "Set up an authenticator")
    visitor.get_by_label("six-digit code").fill(code_for(visitor.locator("#key").inner_text()))
    visitor.get_by_label("Current password").fill(OWN)
    press(visitor, "Turn on")
    arrive(visitor, "Your recovery codes")
    code = visitor.locator(".recovery-codes li").first.inner_text()
    from_the_account_menu(visitor, "Sign out")
    arrive(visitor, "Sign in")
    visitor.get_by_label("User name").fill(mark)
    visitor.get_by_label("Password").fill(OWN)
    press(visitor, "Sign in")
    arrive(visitor, "Enter your code")
    visitor.get_by_label("Code").fill(code)
    press(visitor, "Sign in")
    expect(visitor.get_by_role("heading", name="Today", exact=True)).to_be_visible()
    from_the_account_menu(visitor, "Your profile")
    arrive(visitor, "Dr Visitor")

    doctor = open_page(demo, "doctor")
    begin_registering(doctor, "Wanderer Fictional")
    chart = finish_registering(doctor)
    number = re.search(r"\d{3}-\d{3}-\d{3}", doctor.locator(".banner").inner_text())[0]
    assert visitor.goto(chart).status == 404
    doctor.goto(f"{chart}share/")
    doctor.get_by_label("Colleague").select_option(label=f"Dr Visitor {mark}")
    press(doctor, "Grant access")
    expect(doctor.get_by_text("Access granted.")).to_be_visible()
    assert_accessible(doctor)
    visitor.goto("/patients/shared/")
    arrive(visitor, "Shared patients")
    follow(visitor, "Wanderer Fictional")
    visitor.wait_for_url(chart)
    press(doctor, "Revoke")
    expect(doctor.get_by_text("Access has ended.")).to_be_visible()
    assert visitor.goto(chart).status == 404

    visitor.goto("/patients/emergency/")
    arrive(visitor, "Emergency access")
    visitor.get_by_label("Clinic number").fill(number)
    visitor.get_by_label("What is the emergency?").fill("Brought in unconscious")
    press(visitor, "Open the record")
    visitor.wait_for_url(chart)
    doctor.goto(f"{chart}readers/")
    arrive(doctor, "Who opened this chart")
    expect(doctor.get_by_role("row").filter(has_text="Emergency access")).to_contain_text(f"Dr Visitor {mark}")
    doctor.goto(f"{chart}transfer/")
    arrive(doctor, "Transfer")

    admin.goto("/")
    admin.get_by_role("link", name="of emergency access").click()
    arrive(admin, "Emergency access")
    admin.get_by_role("row").filter(has_text=mark).get_by_role("button", name="Justified", exact=True).click()
    expect(admin.get_by_role("row").filter(has_text=mark).locator(".badge.success")).to_be_visible()
    follow(admin, "Erasure")
    arrive(admin, "Erase")
    admin.get_by_label("Clinic number").fill(number)
    admin.get_by_label("The patient's name").fill("Wanderer Fictional")
    admin.get_by_label("cannot be undone").check()
    press(admin, "Erase for good")
    expect(admin.get_by_text("identity is erased")).to_be_visible()
    assert doctor.goto(chart).status == 404
    follow(admin, "Audit trail")
    arrive(admin, "Audit trail")

    follow(admin, "Verification")
    verify_now = admin.get_by_role("button", name="Verify now")
    verify_now.click(timeout=180_000)  # the day's own run may still be going
    expect(admin.get_by_text("Earlier", exact=True)).to_be_visible(timeout=180_000)
    expect(verify_now).to_be_visible(timeout=180_000)
    expect(admin.get_by_role("heading", level=2).first).to_contain_text("Passed")
    assert_accessible(admin)
