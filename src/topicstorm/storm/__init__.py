"""The Storm topology, and its submission."""

from topicstorm.threads import use_one_thread

use_one_thread()  # Storm starts each spout and bolt by importing its module, so this is their first line.
