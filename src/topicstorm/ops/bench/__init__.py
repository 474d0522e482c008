"""`topicstorm bench`: measuring a cluster, apart from the tasks that it serves."""
