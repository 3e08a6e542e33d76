"""The services by which a picker steers the node."""

from collections.abc import Callable

# No stock service is made to carry an id. This one has the right shape: a string in, success and a message out.
from diagnostic_msgs.srv import AddDiagnostics as Skip
from rclpy.node import Node
from std_srvs.srv import SetBool, Trigger


def offer_services(
    node: Node, reset: Callable[[], None], pause: Callable[[bool], None], skip: Callable[[int], bool]
) -> None:
    def on_reset(_: Trigger.Request, __: Trigger.Response) -> Trigger.Response:
        reset()
        return Trigger.Response(success=True, message="all fruit are forgotten")

    def on_pause(request: SetBool.Request, _: SetBool.Response) -> SetBool.Response:
        pause(request.data)
        return SetBool.Response(success=True, message="paused" if request.data else "running")

    def on_skip(request: Skip.Request, _: Skip.Response) -> Skip.Response:
        text = request.load_namespace
        try:
            fruit_id = int(text)
        except ValueError:
            return Skip.Response(success=False, message=f"load_namespace must be a fruit's id, such as 7, not '{text}'")
        known = skip(fruit_id)
        return Skip.Response(success=known, message=f"fruit {fruit_id} is {'skipped' if known else 'unknown'}")

    node.create_service(Trigger, "~/reset", on_reset)
    node.create_service(SetBool, "~/pause", on_pause)
    node.create_service(Skip, "~/skip", on_skip)
