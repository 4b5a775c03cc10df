from django import forms
from django.forms.renderers import TemplatesSetting

from clinic.web import forms as web


class Person(forms.Form):
    name = forms.CharField()
    smokes = forms.ChoiceField(choices=[("yes", "Yes"), ("no", "No")], widget=forms.RadioSelect)


def test_a_kept_control_shows_its_own_answer_and_typed_text_is_never_kept(monkeypatch):
    monkeypatch.setattr(web, "_controls", {})
    for data in ({}, {"name": "Quillfeather", "smokes": "yes"}, {"name": "Bola", "smokes": "no"}, {}) * 2:
        plain = Person(data, renderer=TemplatesSetting())
        assert list(map(str, Person(data))) == list(map(str, plain))
    assert web._controls and "Quillfeather" not in repr(web._controls)
