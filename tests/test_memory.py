import subprocess
import sys

SCRIPT = """
import gc, weakref
from xaireport.memory import collect_rarely, collection_paused

class Ring:
    def __init__(self):
        self.next = self

collect_rarely()
usual = gc.get_threshold()
with collection_paused():
    first = weakref.ref(Ring())
    for _ in range(3 * usual[0]):
        Ring()
little = [[] for _ in range(1000)]
print(first() is None)
much = [[] for _ in range(2 * usual[0])]
print(first() is None, gc.get_threshold() == usual)
"""


def test_a_commands_garbage_from_a_pause_is_collected_only_once_more_work_follows():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split() == ["False", "True", "True"]
