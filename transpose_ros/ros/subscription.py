"""A subscription whose quality of service follows its publishers'."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks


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
    ) -> None:
        self._node, self._message_type, self._name, self._callback = node, message_type, topic, callback
        self._forced = ReliabilityPolicy[reliability.upper()] if reliability else None
        self._take_latched = take_latched
        self.topic = node.resolve_topic_name(topic)
        # Most cameras are reliable, and so lose no frame to a change of subscription.
        self._subscription = self._subscribe(self._forced or ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)

    @property
    def reliability(self) -> str:
        return self._subscription.qos_profile.reliability.name.lower()

    def match(self) -> None:
        """Subscribe anew if the publishers have changed. Call this now and then, from the executor's thread."""
        offers = [publisher.qos_profile for publisher in self._node.get_publishers_info_by_topic(self.topic)]
        if not offers:
            return
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = self._take_latched and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        reliability = self._forced or (ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT)
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        current = self._subscription.qos_profile
        if (reliability, durability) != (current.reliability, current.durability):
            self._node.destroy_subscription(self._subscription)
            self._subscription = self._subscribe(reliability, durability)

    def _subscribe(self, reliability: ReliabilityPolicy, durability: DurabilityPolicy) -> Subscription:
        qos = QoSProfile(depth=1, reliability=reliability, durability=durability)
        # A forced reliability cannot adapt, so there rclpy's own warning about the mismatch stays.
        events = SubscriptionEventCallbacks(incompatible_qos=None if self._forced else lambda _: self.match())
        return self._node.create_subscription(
            self._message_type, self._name, self._callback, qos, event_callbacks=events
        )
