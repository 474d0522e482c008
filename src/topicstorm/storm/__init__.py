"""The Storm topology, and its submission."""

from topicstorm.core.process import collect_seldom, reuse_memory, use_one_thread

# Storm starts each spout and bolt by importing its module, so these are their first lines.
use_one_thread()
reuse_memory()
collect_seldom()
