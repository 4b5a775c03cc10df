from clinic.api import reference


def test_each_topic_is_a_light_page_that_names_its_fields(client, db):
    for topic, operations in reference.topics().items():
        page = client.get("/api/v1/docs/", {"topic": topic}, headers={"Accept-Encoding": "gzip"})
        assert len(page.content) < 20_000
        assert all(operation.answer and (operation.method == "GET" or operation.body) for operation in operations)
    page = client.get("/api/v1/docs/?topic=visits").content.decode()
    assert "<code>glucose_timing</code>" in page and "<code>date_from</code>" in page


def test_a_description_stays_text_apart_from_its_code():
    assert reference.marked_up("<b> or `<`") == "&lt;b&gt; or <code>&lt;</code>"
