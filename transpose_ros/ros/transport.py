"""Fast DDS settings under which a raw image arrives whole, from a camera that has none.

Between processes Fast DDS uses the sender's shared memory, by default 512 KB, which a raw VGA image overflows whenever
the receiver is slow to wake. The lost parts are sent again, and a lost transform only seconds later. A receiver cannot
enlarge that memory, but it can ask for UDP, whose buffer is its own.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

_BUFFER = 4 * 2**20  # bytes; Linux grants twice as much, which holds a 1080p image
_FILE_VARIABLES = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"  # before and from Fast DDS 3
_DEFAULT_FILES = "DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml"
_PROFILE = f"""<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>inward</transport_id><type>UDPv4</type><receiveBufferSize>{_BUFFER}</receiveBufferSize>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>outward</transport_id><type>SHM</type><segment_size>{2 * _BUFFER}</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="pose_node" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports><transport_id>inward</transport_id><transport_id>outward</transport_id></userTransports>
      <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
    </rtps>
  </participant>
</profiles>"""


@contextmanager
def roomy() -> Iterator[None]:
    """Around the making of a process's first node. A user's own settings win, and other middleware takes no notice."""
    with ExitStack() as stack:
        if has_room() and not _is_configured():
            with suppress(OSError):  # no folder is writable, and the node works without
                file = stack.enter_context(NamedTemporaryFile(suffix=".xml", buffering=0))
                file.write(_PROFILE.encode())
                for name in _FILE_VARIABLES:
                    os.environ[name] = file.name
                    stack.callback(os.environ.pop, name)
        yield


def _is_configured() -> bool:
    named = any(map(os.environ.get, (*_FILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS", "ROS_DISCOVERY_SERVER")))
    confined = os.environ.get("ROS_LOCALHOST_ONLY") == "1"  # which a transport of ours would not obey
    return named or confined or any(Path(name).exists() for name in _DEFAULT_FILES)


def has_room() -> bool:
    """Whether net.core.rmem_max allows the buffer. With a small one, UDP would lose more than shared memory does."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER)
        return probe.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) >= 2 * _BUFFER
