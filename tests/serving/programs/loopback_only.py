"""usage: unshare --map-root-user --net python loopback_only.py COMMAND...

Brings up the loopback interface of a new network namespace, which has no other, and runs the command.
"""

import fcntl
import os
import socket
import struct
import sys

SET_INTERFACE_FLAGS, UP = 0x8914, 1

with socket.socket() as control:
    fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
os.execvp(sys.argv[1], sys.argv[1:])
