"""Import this in a process that is wholly ours. It then starts and ends half a second sooner.

The libraries make a million objects as they load, which the garbage collector keeps rescanning.
"""

import atexit
import gc

gc.set_threshold(20_000)
atexit.register(gc.freeze)
