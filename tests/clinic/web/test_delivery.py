import gzip
import re

from tests.support.people import signed_in

GZIP = {"Accept-Encoding": "gzip"}


def test_a_page_is_compressed_to_a_length_that_varies_and_is_never_kept(nurse):
    client = signed_in(nurse)
    answers = [client.get("/outreach/", headers=GZIP) for _ in range(8)]
    assert b"Save and next" in gzip.decompress(answers[0].content)
    assert "no-store" in answers[0]["Cache-Control"]
    assert len({len(answer.content) for answer in answers}) > 1


def test_its_styles_and_scripts_are_compressed_and_kept_under_their_fingerprints(nurse):
    client = signed_in(nurse)
    addresses = set(re.findall(r'"(/static/[^"]+)"', client.get("/").content.decode()))
    assert len({address.partition("?v=")[2] for address in addresses} - {""}) == len(addresses) > 3
    for address in addresses:
        answer = client.get(address, headers=GZIP)
        assert (answer["Content-Encoding"], answer["Cache-Control"]) == ("gzip", "max-age=31536000, public")
        assert gzip.decompress(answer.getvalue()) == client.get(address).getvalue()
