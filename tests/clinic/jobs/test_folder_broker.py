import threading

from kombu import Connection

from clinic.jobs.folder_broker import Transport


def connect(folder):
    return Connection(transport=Transport, transport_options={"folder": str(folder)})


def test_damaged_messages_are_dropped_and_the_rest_arrive_in_order(tmp_path):
    (tmp_path / "0-empty.quick").touch()
    (tmp_path / "1-zeroed.quick").write_bytes(bytes(300))
    with connect(tmp_path) as connection, connection.SimpleQueue("quick", no_ack=True) as queue:
        for number in range(3):
            queue.put(number)
        assert [queue.get(timeout=30).payload for _ in range(3)] == [0, 1, 2]
    assert not list(tmp_path.iterdir())


def test_a_reader_never_meets_a_half_written_message(tmp_path):
    def write():
        with connect(tmp_path) as connection, connection.SimpleQueue("quick") as queue:
            for number in range(200):
                queue.put(number)

    writer = threading.Thread(target=write)
    with connect(tmp_path) as connection, connection.SimpleQueue("quick", no_ack=True) as queue:
        connection.transport.polling_interval = 0
        writer.start()
        assert sorted(queue.get(timeout=30).payload for _ in range(200)) == list(range(200))
    writer.join()
