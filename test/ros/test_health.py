"""The log's throttle, on the real node."""

from sensor_msgs.msg import Image


def test_a_lasting_fault_is_not_logged_for_every_frame_and_hides_no_other(start, info):
    node, client = start()

    def refused():
        values = [entry for report in client.received["/diagnostics"] for entry in report.status[0].values]
        return max((int(entry.value) for entry in values if entry.key == "images refused"), default=0)

    client.wait_for(lambda: refused() >= 3, repeat=lambda: client.send(Image(encoding="first"), info))
    client.wait_for(lambda: "'second'" in node.log, repeat=lambda: client.send(Image(encoding="second"), info))
    assert node.log.count("'first'") < refused()
