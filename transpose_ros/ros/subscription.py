"""A subscription whose quality of service follows its publishers'."""

import re
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from transpose_ros.perception.errors import InputError

_VOLATILE, _LATCHED = DurabilityPolicy.VOLATILE, DurabilityPolicy.TRANSIENT_LOCAL
# Not a picture of our own, nor a name from outside ROS, at which rclpy would raise.
_CANDIDATE = re.compile(r"(/[A-Za-z_]\w*)+(?<!/fruit_image)", re.ASCII)
_MOST_NAMED = 8  # topics listed in a message


class MatchedSubscription:
    """Keeps only the newest message, and asks for as much as all publishers offer.

    No fixed choice serves every camera: a reliable subscriber hears nothing from a best-effort publisher, a best-effort
    one loses many large images, and only a transient-local one gets a message that was latched before it joined.
    """

    def __init__(
        self,
        node: Node,
        message_type: type,
        topic: str,
        callback: Callable[[Any], None],
        *,
        reliability: str | None = None,
        take_latched: bool = False,
        type_cure: str = "",
    ) -> None:
        self._node, self._message_type, self._name, self._callback = node, message_type, topic, callback
        self._forced = ReliabilityPolicy[reliability.upper()] if reliability else None
        self._take_latched, self._type_cure = take_latched, type_cure
        self._subscriptions: dict[DurabilityPolicy, Subscription] = {}
        self.topic = node.resolve_topic_name(topic)
        self.type_name = f"sensor_msgs/msg/{message_type.__name__}"
        # Images of the node's own would go round for ever, and DDS gives one process one type for each topic.
        taken = [each.topic_name for each in node.publishers] + [each.topic_name for each in node.subscriptions]
        if self.topic in taken:
            raise InputError(f"it has another use for the topic {self.topic}: check the remappings and depth_topic")
        # Most cameras are reliable, and so lose no frame to a change of subscription.
        self._subscribe(self._forced or ReliabilityPolicy.RELIABLE, _VOLATILE)

    @property
    def reliability(self) -> str:
        return self._subscriptions[_VOLATILE].qos_profile.reliability.name.lower()

    def match(self) -> None:
        """Subscribe anew if the publishers have changed. Call this now and then, from the executor's thread."""
        offers = self._offers()
        latched = [offer for offer in offers if self._take_latched and offer.durability == _LATCHED]
        for durability, served in ((_VOLATILE, offers), (_LATCHED, latched)):
            if served:
                self._subscribe(self._forced or _most_offered(served), durability)

    def mismatch(self) -> str | None:
        """Why the topic has publishers and none can be heard, with the cure."""
        offers = self._offers()
        others = {each.topic_type for each in self._node.get_publishers_info_by_topic(self._name)} - {self.type_name}
        if others and not offers:
            cure = f"take another topic{self._type_cure}"
            return f"{self.topic} has the type {' and '.join(sorted(others))}, not {self.type_name}: {cure}"
        if self._forced == ReliabilityPolicy.RELIABLE and _most_offered(offers) != self._forced:
            return f"QoS mismatch: {self.topic} is published best-effort, so set reliability to auto or best_effort"
        return None

    def whereabouts(self) -> str:
        """Where to look for the cause of a silence."""
        if self._offers():
            return "it has a publisher, so check the camera's driver and the network"
        topics = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if self.type_name in types and _CANDIDATE.fullmatch(name) and self._node.count_publishers(name)
        ]
        if not topics:
            return "nothing publishes it, so start the camera's driver, with the same ROS_DOMAIN_ID"
        return f"nothing publishes it, so remap it to one of {', '.join(sorted(topics)[:_MOST_NAMED])}"

    def _offers(self) -> list[QoSProfile]:
        publishers = self._node.get_publishers_info_by_topic(self._name)  # which applies the remapping itself
        return [each.qos_profile for each in publishers if each.topic_type == self.type_name]

    def _subscribe(self, reliability: ReliabilityPolicy, durability: DurabilityPolicy) -> None:
        if current := self._subscriptions.get(durability):
            if current.qos_profile.reliability == reliability:
                return
            self._node.destroy_subscription(current)
        qos = QoSProfile(depth=1, reliability=reliability, durability=durability)
        events = SubscriptionEventCallbacks(incompatible_qos=lambda _: self.match())
        self._subscriptions[durability] = self._node.create_subscription(
            self._message_type, self._name, self._callback, qos, event_callbacks=events
        )


def _most_offered(offers: list[QoSProfile]) -> ReliabilityPolicy:
    reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
    return ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
